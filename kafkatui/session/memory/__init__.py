"""What was seen of a cluster, kept in one SQLite file for all runs and processes."""
