"""The keys of a step's screen. Those that it shares with the graph have the same names."""

from dagtui.ui.graph.keys import ON_A_STEP, PAUSE, key

IN_A_STEP = (
    key("n", "next_match", "next", "Go to the next match", "match(1)"),
    key("N", "previous_match", "previous", "Go to the previous match", "match(-1)"),
    key("slash", "search_step", "search", "Search the step"),
    key(
        "left_square_bracket",
        "previous_attempt",
        "earlier attempt",
        "Show the previous attempt",
        "attempt(-1)",
    ),
    key("right_square_bracket", "next_attempt", "later attempt", "Show the next attempt", "attempt(1)"),
    *ON_A_STEP,
    key("o,space", "unfold", "unfold", "Show long text whole, or fold it again"),
    key("tab", "next_section", "section", "Go to the next section", "section(1)"),
    key("shift+tab", "previous_section", "", "Go to the previous section", "section(-1)"),
    key("left,h", "previous_step", "", "Open the previous step", "neighbour(-1)"),
    key("right,l", "next_step", "next step", "Open the next step", "neighbour(1)"),
    PAUSE,
    key("up,k", "step_up", "", "Scroll up", "lines(-1)"),
    key("down,j", "step_down", "", "Scroll down", "lines(1)"),
    key("pageup", "page_up", "", "Go up a page", "pages(-1)"),
    key("pagedown", "page_down", "", "Go down a page", "pages(1)"),
    key("home,g", "go_to_top", "", "Go to the top"),
    key("end,G", "go_to_bottom", "", "Go to the bottom"),
    key("escape", "close_step", "close", "Leave the search, else close the step"),
)
