"""Each change is gathered, planned as a value, and applied. Only this package writes."""
