"""Measurements beside the peers. Each module runs with `python -m benchmarks.NAME`."""

import os

# As after an installation, which compiles the modules once.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
