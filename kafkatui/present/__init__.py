"""The gate for outside text, units, and the words that app and commands share."""
