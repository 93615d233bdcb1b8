"""Polls cluster and disk into snapshots, and turns their differences into events."""
