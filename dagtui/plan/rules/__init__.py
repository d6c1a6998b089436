"""A planner with no model: the same English or Korean request always gives the same graph."""

from dagtui.plan.rules.planner import plan_by_rules

__all__ = ["plan_by_rules"]
