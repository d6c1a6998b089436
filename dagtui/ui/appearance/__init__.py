"""Colours and symbols: themes, syntax and diff colours, and ASCII mode."""
