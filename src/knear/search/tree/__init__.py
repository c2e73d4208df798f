"""The kd-tree: building.py builds or restores it, and engine.py searches it."""
