"""Turns the cluster and its files into facts. The clock is passed in."""
