"""Finds a partition's segments through its leader, where the files cannot be read."""
