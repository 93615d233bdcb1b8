"""Turns values into sentences, tables and JSON rows, and holds the gate for outside text."""
