"""`serve` on the large cluster, and the size of its memory after a simulated month."""

import os
import sys
import tempfile
import time

import psutil

from benchmarks.large_cluster import large_cluster
from kafkatui.model.history import Sample
from kafkatui.model.losses import KEPT_MS
from kafkatui.model.units import DAY, MINUTE
from kafkatui.session.memory import samples
from kafkatui.session.memory.file import MemoryFile, memory_path
from tests.rig.serving import serving
from tests.rig.waiting import now_ms, until

SCRAPE_EVERY_S = 15


def soak(address, minutes):
    with serving(address) as served:
        until(lambda: len(served.values("kafkatui_group_lag_offsets")) >= 2000, limit=300)
        process = psutil.Process(served.process.pid)
        print("| Minute | CPU | Memory | Slowest scrape | Oldest data |\n|--:|--:|--:|--:|--:|")
        for minute in range(1, minutes + 1):
            used, began, scrapes = sum(process.cpu_times()[:2]), time.monotonic(), []
            for _ in range(60 // SCRAPE_EVERY_S):
                started = time.monotonic()
                text = served.text()
                scrapes.append(time.monotonic() - started)
                time.sleep(SCRAPE_EVERY_S - scrapes[-1])
            share = (sum(process.cpu_times()[:2]) - used) / (time.monotonic() - began)
            age_s = float(text.partition("\nkafkatui_data_age_seconds ")[2].split()[0])
            memory = f"{process.memory_info().rss / 2**20:.0f} MiB"
            cells = minute, f"{share:.1%}", memory, f"{max(scrapes):.2f} s", f"{age_s:.0f} s"
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


def month(cluster_id):
    """Every series moves by 1,000 offsets a second. Samples that no tier would keep are skipped."""
    path, start_ms = memory_path(cluster_id), now_ms()
    file, end_ms, at_ms, last_ms = MemoryFile(path), start_ms + 31 * DAY, start_ms, 0
    (numbers,) = file.read(lambda db: [n for (n,) in db.execute("SELECT id FROM series")])
    while at_ms < end_ms:
        kept = (each for each in samples.TIERS if each.kept_ms + each.slot_ms >= end_ms - at_ms)
        at_ms += max(MINUTE, next(kept, samples.TIERS[-1]).slot_ms // 2)
        sample = Sample(at_ms, 5, at_ms, at_ms - 100_000)
        rows = [row for number in numbers for row in samples.rows(number, sample, last_ms)]
        file.write(lambda db, rows=rows: samples.add(db, rows))
        file.write(lambda db, at_ms=at_ms: samples.thin(db, at_ms, KEPT_MS))
        last_ms = at_ms
    file.close()
    print(f"\n{len(numbers):,} series take {path.stat().st_size / 2**20:.0f} MiB after a month.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state, large_cluster() as (kafka, _):
        os.environ["XDG_STATE_HOME"] = state
        soak(kafka.address, int(sys.argv[1]) if len(sys.argv) > 1 else 10)
        month(kafka.node.cluster_id)
