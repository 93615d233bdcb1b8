"""The one frame for changes, and the form that each change puts in it."""
