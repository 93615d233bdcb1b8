"""Each change as plan and apply, and the journal."""
