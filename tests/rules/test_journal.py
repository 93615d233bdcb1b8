"""The journal's files: what must always open, and what a damaged one does."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from kafkatui.changes.journal import Journal
from kafkatui.settings.settings import Settings

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "journal-v1"
CLUSTER, TEMPORARY = "QAAAAAAAAAAAAAAAAAAAAA", "20260301-140200-00000c"


@pytest.fixture
def journal(tmp_path):
    return Journal(Settings((), journal=shutil.copytree(VERSION_1, tmp_path / "journal")))


def test_version_1_always_opens(journal):
    """Never rewrite these fixtures: users' journals hold such files."""
    entries = journal.entries(CLUSTER)
    kinds = "produce delete-topic create-topic trim delete-group config config reset"
    assert [entry.kind for entry in entries] == kinds.split()
    for entry in entries:
        stored = json.loads((VERSION_1 / f"{entry.id}.json").read_text())
        assert stored.items() <= {"version": 1, **asdict(entry)}.items()
    assert journal.entries("another") == journal.unreadable == []


def test_a_pending_entry_is_abandoned_unless_someone_holds_it(journal):
    with journal.owning(TEMPORARY):
        assert journal.abandoned(CLUSTER) == []
    assert [entry.id for entry in journal.abandoned(CLUSTER)] == [TEMPORARY]


@pytest.mark.parametrize(
    "damage",
    [
        "",
        "[]",
        '{"version": 1}',
        "[" * 5000,
        {"version": 2},
        {"state": "odd"},
        {"changes": [1]},
        {"temporary": 1},
        {"who": None},
        {"id": "../elsewhere"},
    ],
    ids=lambda damage: str(damage)[:20],
)
def test_a_damaged_entry_is_named_and_hides_no_other(journal, damage):
    file = journal.directory / f"{TEMPORARY}.json"
    whole = json.loads(file.read_text())
    file.write_text(damage if isinstance(damage, str) else json.dumps(whole | damage))
    assert len(journal.entries(CLUSTER)) == 7
    (problem,) = journal.unreadable
    assert file.name in problem.message
    assert ("Upgrade" in problem.message) == (damage == {"version": 2})
