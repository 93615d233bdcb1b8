"""A snapshot and a fact give a new snapshot and events. No I/O, clock, lock or thread."""
