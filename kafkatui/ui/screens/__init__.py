"""The main screen, and the views that open over it."""
