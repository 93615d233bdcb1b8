"""What screens are built from. Each redraws only the lines that changed."""
