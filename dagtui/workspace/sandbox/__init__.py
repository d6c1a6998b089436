"""Run commands confined: with bubblewrap on Linux, and with Seatbelt on macOS."""
