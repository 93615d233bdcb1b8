"""The full screens that open over the main one."""
