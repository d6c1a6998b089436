"""The lines of a command's output that a node or a run's last line shows."""

import pytest

from dagtui.drawing.work_rows import last_lines


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("===== 2 failed in 0.1s =====\n", "2 failed in 0.1s"),
        ("Ran 2 tests\n----------\n[exit code 1]", "Ran 2 tests"),
        ("***Test Failed*** 1 failures.", "***Test Failed*** 1 failures."),
        ("token=YWJjZA==", "token=YWJjZA=="),
    ],
)
def test_rules_are_left_out_and_marks_that_belong_to_the_text_are_kept(output, shown):
    assert last_lines(output, 1) == [shown]
