"""Where a broker's files are, what they are called and what is in them. Read only."""
