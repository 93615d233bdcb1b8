"""Options, properties files and profiles, parsed once into one type."""
