"""What an action does, from its first question to its report. Each is imported when first needed."""
