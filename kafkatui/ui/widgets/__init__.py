"""What screens are built from. Each redraws only the cells that changed."""
