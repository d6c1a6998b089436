"""Checks: commands whose exit status decides, and that no model can overrule."""
