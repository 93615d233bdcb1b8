"""The memory's file under faults: none of them stops a look."""

import contextlib
import random
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from kafkatui.model.history import Series
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.session.memory import file, samples
from kafkatui.session.memory.file import memory_path
from tests.rig.logs import NOW
from tests.rig.runs import ledger_of, look, memory_at, reading_of

ROOT = Path(__file__).parents[2]
LOST = [("lost", 100, 400, "exact")]
BILLING = {Series("billing", "orders"): "orders-id"}
WRITER = """
import itertools, sys
from tests.rig.logs import NOW
from tests.rig.runs import look
for n in itertools.count(int(sys.argv[1])):
    problem = look(NOW + 5000 * n, (400 + n, 1000 + n), 100).memory_problem
    print(problem and problem.message, flush=True)
"""


def stored(statement):
    with contextlib.closing(sqlite3.connect(memory_path("cluster"))) as connection:
        return connection.execute(statement).fetchall()


def writer(start):
    command = [sys.executable, "-c", WRITER, str(start)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def test_version_1_opens_whole():
    memory_path("cluster").parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/memory-v1.sqlite", memory_path("cluster"))
    past = memory_at(NOW + 2 * HOUR).samples(BILLING, NOW - HOUR)[Series("billing", "orders")]
    assert [each.latest - each.committed for each in past] == [900, 1900, 1550]
    snapshot = look(NOW + 3 * HOUR, (400, 2000), 450, state="Stable")
    assert (ledger_of(snapshot), snapshot.memory_problem) == (LOST, None)
    assert reading_of(snapshot).stuck_ms == HOUR


def test_only_its_owner_may_read_it():
    look(NOW, (0, 10), 1)
    assert memory_path("cluster").stat().st_mode & 0o077 == 0


def test_a_cluster_id_cannot_name_another_place():
    assert memory_path("../../x").parent == memory_path("x").parent


@pytest.mark.parametrize("seed", range(12))
def test_damage_never_stops_a_look(seed):
    look(NOW, (0, 1000), 100)
    chance, path = random.Random(seed), memory_path("cluster")
    data = bytearray(path.read_bytes())
    for _ in range(chance.choice([3, 300, 3000])):
        data[chance.randrange(len(data))] = chance.randrange(256)
    path.write_bytes(data[: chance.choice([len(data), len(data) // 2])])
    assert LOST[0] in ledger_of(look(NOW + HOUR, (400, 1000), 100))


def test_a_damaged_file_is_set_aside_and_told_once():
    look(NOW, (0, 1000), 100)
    memory_path("cluster").write_bytes(b"not a database" * 500)
    assert "was damaged" in look(NOW + HOUR, (400, 1000), 100).memory_problem.message
    assert memory_path("cluster").with_suffix(".damaged").exists()
    later = look(NOW + 2 * HOUR, (400, 1000), 400)
    assert (ledger_of(later), later.memory_problem) == (LOST, None)


def test_a_lock_is_not_waited_for_long(monkeypatch):
    monkeypatch.setattr(file, "LOCK_WAIT_S", 0.05)
    look(NOW, (0, 1000), 100)
    with contextlib.closing(sqlite3.connect(memory_path("cluster"))) as other:
        other.execute("BEGIN IMMEDIATE")
        snapshot = look(NOW + HOUR, (400, 1000), 100)
    assert ledger_of(snapshot) == LOST and "locked" in snapshot.memory_problem.message


def test_a_full_disk_leaves_the_file_as_it_was(monkeypatch):
    look(NOW, (400, 1000), 100)
    connect = file._connect

    def without_room(where):
        connection = connect(where)
        if where != ":memory:":
            connection.execute("PRAGMA max_page_count = 1")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(file, "_connect", without_room)
        looks = (look(NOW + 5000 * n, (400, 1000), 100) for n in range(1, 400))
        assert "full" in next(each for each in looks if each.memory_problem).memory_problem.message
    assert ledger_of(look(NOW + HOUR, (400, 1000), 400)) == LOST


def test_a_newer_format_is_left_alone():
    look(NOW, (0, 1000), 100)
    stored("PRAGMA user_version = 99")
    before = memory_path("cluster").read_bytes()
    assert "newer kafkatui" in look(NOW + HOUR, (400, 1000), 100).memory_problem.message
    assert memory_path("cluster").read_bytes() == before


def test_writers_that_are_killed_at_any_moment_leave_a_file_that_opens():
    chance = random.Random(1)
    for number in range(3):
        with writer(1000 * number) as one, writer(1000 * number) as other:
            try:
                for _ in range(chance.randrange(1, 15)):
                    assert "damaged" not in one.stdout.readline() + other.stdout.readline()
            finally:
                one.kill()
                other.kill()
        assert stored("PRAGMA integrity_check") == [("ok",)]
        memory = memory_at(NOW)
        assert [loss.start for loss in memory.losses()] == [100] and memory.problem is None
        memory.close()


def test_old_samples_are_thinned_and_then_dropped():
    for minute in range(120):
        look(NOW + minute * MINUTE, (0, 1000 + minute), 100)
    look(NOW + 2 * DAY, (0, 5000), 100)
    (past,) = memory_at(NOW + 2 * DAY).samples(BILLING, NOW).values()
    assert [(each.at_ms - NOW) // MINUTE for each in past] == [0, 30, 60, 90, 2880]
    look(NOW + 40 * DAY, (0, 5000), 100)
    assert stored("SELECT count(*) FROM samples") == [(2 * len(samples.TIERS),)]
