"""Plans as values. Nothing here reads a cluster, looks at a clock or words a preview."""
