"""Plans, their outcomes and the journal, in words."""
