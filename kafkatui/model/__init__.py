"""Frozen values and pure rules. No I/O; time is an argument."""
