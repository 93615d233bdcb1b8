"""The one door to a cluster: look once, or subscribe."""
