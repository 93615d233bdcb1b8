"""Remembers the offsets at a log's end that held only transaction markers.

A consumer never commits past a final marker. Once retention takes the marker, the group looks
overtaken. Only an earlier look, perhaps by another run, can tell that it lost nothing.
"""

import contextlib
import json
import os
import threading
from urllib.parse import quote

from platformdirs import user_cache_path

MOST = 50_000


class Markers:
    def __init__(self, cluster_id: str) -> None:
        self._path = user_cache_path("kafkatui") / "markers" / f"{quote(cluster_id, safe='')}.json"
        self._ends = self._load()
        self._unsaved: dict[str, int] = {}
        self._lock = threading.Lock()

    def end_of(self, topic_id: str, partition: int, offset: int) -> int | None:
        return self._ends.get(f"{topic_id}/{partition}/{offset}")

    def add(self, topic_id: str, partition: int, offset: int, end: int) -> None:
        key = f"{topic_id}/{partition}/{offset}"
        with self._lock:
            if topic_id and self._ends.get(key) != end:
                self._ends[key] = self._unsaved[key] = end

    def save(self) -> None:
        """It is only a cache: failing to write it costs a false alarm at worst."""
        with self._lock, contextlib.suppress(OSError):
            if not self._unsaved:
                return
            self._ends = dict(list((self._load() | self._unsaved).items())[-MOST:])
            self._unsaved = {}
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft = self._path.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(self._ends))
            draft.replace(self._path)

    def _load(self) -> dict[str, int]:
        try:
            return {key: int(end) for key, end in json.loads(self._path.read_text()).items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}
