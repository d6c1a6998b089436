"""Snapshots of a folder, which show what a command changed and let it be taken back.

dagtui walks the folder and compares snapshots itself, because git would keep only part of each mode, skip
nested repositories and obey the user's attributes. git stores the contents, merges text and writes patches,
always in a repository of dagtui's own. Everything here blocks, except `recorder.py`.
"""
