"""Argument parsing and the headless commands."""
