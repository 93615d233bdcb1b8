"""With --no-disk, nothing that is called exact differs from the files or from what then happens."""

import random
from collections import Counter

import pytest

from kafkatui.model.units import DAY, MINUTE
from tests.rig.random_logs import KEPT_MS, KINDS, PARTITIONS, build, in_files
from tests.rig.waiting import now_ms, until
from tests.rig.watching import aged

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in (1, 2, 3))]


def compare(rows, files, earliest, latest):
    """Returns how many closed segments were called exact."""
    by_base = {max(each.base_offset, earliest): each for each in files}
    assert rows[0]["base_offset"] == earliest and rows[-1]["next_offset"] == latest
    exact = 0
    for row in rows:
        if row["boundaries"] == "may_hide":
            assert row["next_offset"] in {*by_base, latest}, (row, files)
        if row["boundaries"] != "exact":
            assert row["certainty"] != "exact", row
            continue
        file = by_base[row["base_offset"]]
        assert row["next_offset"] == (file.next_offset or latest), (row, files)
        if row["size_certainty"] == "exact":
            assert row["size_bytes"] == file.size, (row, file)
        else:
            assert row["size_bytes"] <= 1.3 * file.size, (row, file)
            assert row["size_bytes"] >= 0.7 * file.size or file.base_offset < earliest, (row, file)
        if row["certainty"] == "exact":
            newest_ms = max(each.largest_ms for each in files[: files.index(file) + 1])
            assert row["largest_timestamp_ms"] == file.largest_ms, (row, file)
            assert row["eligible_at_ms"] == newest_ms + KEPT_MS + 1, (row, files)
            exact += row["state"] == "closed"
    return exact


def limit_between_records(chance, files):
    """A retention.ms in the log's midst, and minutes from any segment's date."""
    dates = [each.largest_ms for own in files for each in own if each.largest_ms]
    while True:
        cut = chance.randint(min(dates), max(dates))
        if all(abs(cut - date) > 10 * MINUTE for date in dates):
            return now_ms() - cut


def wait_for_whole_checks(kafka):
    for _ in range(2):
        canary = aged(kafka, [2 * DAY], {"retention.ms": DAY}, each=1)
        until(lambda canary=canary: kafka.range(canary) == (1, 1), "a check")


@pytest.mark.spread
@pytest.mark.parametrize("seed", SEEDS)
def test_probed_segments_and_what_ifs_are_the_brokers(kafka, seed, record_property):
    chance, counts, predicted = random.Random(seed), Counter(), {}
    for name, kind in KINDS.items():
        if name == "doubled" and not seed:
            continue  # It takes as long as all the others.
        topic = build(kafka, name, seed)
        rows = kafka.cli("segments", topic, "--no-disk", "--json").rows
        files = [in_files(kafka.node.log_dir / f"{topic}-{each}") for each in PARTITIONS]
        for partition, own in enumerate(files):
            found = [row for row in rows if row["partition"] == partition]
            exact = compare(found, own, *kafka.range(topic, partition))
            order = "in order" if kind.is_orderly else "others"
            counts.update({f"{order}: closed": len(own) - 1, f"{order}: exact": exact})
            counts["partitions"] += 1
        limit = {"retention.ms": limit_between_records(chance, files)}
        if kind.transactions or (name in ("size", "changed") and seed % 2 == 0):
            limit = {"retention.bytes": chance.randrange(sum(each.size for each in files[0]))}
        words = [f"{key}={value}" for key, value in limit.items()]
        predicted[topic] = kafka.cli("set-config", topic, *words, "--no-disk", "--json").rows
        kafka.configure(topic, limit)
    wait_for_whole_checks(kafka)
    for topic, rows in predicted.items():
        for row in rows:
            earliest, _ = kafka.range(topic, row["partition"])
            assert earliest <= row["earliest_at_most"], row
            if row["certainty"] == "exact":
                assert earliest == row["earliest_after"], row
                counts["exact outcomes"] += 1
    record_property("probes", dict(counts))
    assert counts["in order: exact"] >= 0.95 * counts["in order: closed"] > 50, counts
    assert counts["exact outcomes"] >= 20, counts
