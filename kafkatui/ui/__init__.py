"""The Textual app."""

import os

# Frames are drawn only when something changed; this shortens a key's wait for the next one.
os.environ.setdefault("TEXTUAL_FPS", "250")
