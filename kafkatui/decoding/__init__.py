"""Turns keys and values into data that people can read. Exports never pass through here."""
