"""dagtui: plan a goal as a graph of steps, run them side by side, judge the result and answer."""

__version__ = "0.1.0"
