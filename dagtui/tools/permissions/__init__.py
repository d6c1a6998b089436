"""Whether a call may go ahead: the modes and rules, the guarded paths, and the questions to the user."""
