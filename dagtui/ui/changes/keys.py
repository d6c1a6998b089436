"""The keys of the screen of changes. Those that it shares with other screens have the same names."""

from dagtui.ui.graph.keys import key

IN_THE_CHANGES = (
    key("up,k", "step_up", "", "Select the one above", "move(-1)"),
    key("down,j", "step_down", "", "Select the one below", "move(1)"),
    key("home,g", "go_to_top", "", "Go to the top", "move_to(0)"),
    key("end,G", "go_to_bottom", "", "Go to the bottom", "move_to(-1)"),
    key("tab,shift+tab", "other_list", "steps", "Switch between the steps and the files"),
    key("u", "undo_change", "undo", "Undo the selected file or step", "change('undo')"),
    key("r", "redo_change", "redo", "Redo the selected file or step", "change('redo')"),
    key("L", "land_change", "land", "Land the changes that the step holds", "change('land')"),
    key("pageup", "page_up", "", "Go up a page", "page(-1)"),
    key("pagedown,space", "diff_page_down", "scroll", "Go down a page of the diff", "page(1)"),
    key("K", "diff_up", "", "Scroll the diff up", "lines(-3)"),
    key("J", "diff_down", "", "Scroll the diff down", "lines(3)"),
    key("y", "copy_patch", "copy", "Copy the patch of the file or step"),
    key("escape,q", "close_changes", "close", "Close the changes"),
)
