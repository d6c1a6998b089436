"""A flow is what one action does, from its first dialog to its report. Most are imported on first use."""
