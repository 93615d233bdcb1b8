"""Browsing, searching, exporting and loading records."""
