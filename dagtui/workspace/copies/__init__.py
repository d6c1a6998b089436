"""Private copies of the folder, for steps that run side by side, and the landing of their changes.

A copy is a plain directory from a pool. What it should hold, and what it does hold, are both maps from paths
to snapshot entries, so bringing it up to date and finding a step's changes are the same comparison.
Everything here blocks, except `private_copy.py`.
"""
