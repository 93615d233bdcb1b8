"""A log directory's offset checkpoints."""

import re

from kafkatui.disk.source import Read, Source
from kafkatui.model.segments import Log


def cleaner_checkpoint(source: Source, log: Log) -> int | None:
    """The first offset that the cleaner has not been through."""
    if log.directory is None:
        return None
    path = f"{log.directory.rpartition('/')[0]}/cleaner-offset-checkpoint"
    (data,) = source.read([Read(path, 0, 4 << 20)])
    line = rf"^{re.escape(log.tp.topic)} {log.tp.partition} (\d+)$"
    found = re.search(line, data.decode(errors="replace"), re.M)
    return int(found[1]) if found else None
