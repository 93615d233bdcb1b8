"""The journal's files: what must always open, and what a damaged one does."""

import json
import shutil
from pathlib import Path
from unittest import mock

import pytest

from kafkatui.changes import undo
from kafkatui.changes.entry import ChangeKind, to_json
from kafkatui.changes.journal import Journal, Pending
from kafkatui.model.groups import Commit
from kafkatui.present.changes.journal import history_row
from kafkatui.settings.settings import Settings

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "journal-v1"
VERSION_2 = VERSION_1.with_name("journal-v2")
VERSION_3 = VERSION_1.with_name("journal-v3")
CLUSTER, TEMPORARY = "QAAAAAAAAAAAAAAAAAAAAA", "20260301-140200-00000c"


@pytest.fixture
def journal(tmp_path):
    return Journal(Settings((), journal=shutil.copytree(VERSION_1, tmp_path / "journal")))


def test_version_1_always_opens_whole(journal):
    """Never rewrite these fixtures: users' journals hold such files."""
    entries, unreadable = journal.history(CLUSTER)
    kinds = "produce delete-topic create-topic trim delete-group config config reset"
    assert [entry.kind for entry in entries] == kinds.split() and not unreadable
    for entry in entries:
        stored = json.loads((VERSION_1 / f"{entry.id}.json").read_text())
        terms, shown = stored.pop("temporary"), json.loads(json.dumps(history_row(entry)))
        for before, now in zip(stored.pop("changes"), shown["changes"], strict=True):
            assert before.items() <= now.items()
        assert stored.items() <= {"version": 1, "topic_ids": entry.topic_ids, **shown}.items()
        if terms:
            assert to_json(entry)["temporary"] == terms | {"targets": {"orders": terms["targets"]}}
        journal.write(entry)
    assert Journal(Settings((), journal=journal.directory)).history(CLUSTER).entries == entries
    assert journal.history("another") == ([], {})


def test_version_1_entries_say_what_to_undo(journal):
    reset, config, _, deleted = journal.history(CLUSTER).entries[:-5:-1]
    assert [(each.group, each.target.commits) for each in undo.commits_to_restore(reset, [])] == [
        ("billing", {("orders", 0): Commit(1, "state", 0)})
    ]
    assert undo.commits_to_restore(deleted, [])[0].target.commits == {("orders", 0): Commit(2)}
    (request,) = undo.settings_to_restore(config, [])
    assert (request.topic, request.values) == ("orders", {"segment.bytes": None})


def test_version_2_always_opens_whole():
    entries, unreadable = Journal(Settings((), journal=VERSION_2)).history(CLUSTER)
    assert {entry.kind for entry in entries} == set(ChangeKind) and not unreadable
    for entry in entries:
        stored = json.loads((VERSION_2 / f"{entry.id}.json").read_text())
        assert json.loads(json.dumps(to_json(entry))) == stored


def test_version_3_always_opens_whole_and_says_the_type_of_group_to_restore():
    entries, unreadable = Journal(Settings((), journal=VERSION_3)).history(CLUSTER)
    for entry in entries:
        stored = json.loads((VERSION_3 / f"{entry.id}.json").read_text())
        assert json.loads(json.dumps(to_json(entry))) == stored
    targets = [each.target for entry in entries for each in undo.commits_to_restore(entry, [])]
    assert not unreadable and [(each.group_type, each.commits) for each in targets] == [
        ("streams", {("jobs", 0): Commit(4)}),
        ("share", {("jobs", 0): Commit(3)}),
    ]


def test_a_pending_entry_is_abandoned_unless_someone_holds_it(journal):
    with journal.owning(TEMPORARY):
        assert [each.abandoned for each in journal.pending(CLUSTER)] == [False]
    assert journal.pending(CLUSTER) == [Pending(journal.entry(TEMPORARY), abandoned=True)]


@pytest.mark.parametrize(
    "damage",
    [
        "",
        "[]",
        '{"version": 1}',
        "[" * 5000,
        {"version": 4},
        {"state": "odd"},
        {"changes": [1]},
        {"changes": [{"name": "retention.ms", "old": 5, "new": None, "inherited": None}]},
        {"kind": "reset"},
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
    entries, unreadable = journal.history(CLUSTER)
    assert len(entries) == 7
    (problem,) = unreadable.values()
    assert file.name in problem.message
    assert ("Upgrade" in problem.message) == (damage == {"version": 4})


def test_finding_what_is_pending_reads_no_lasting_change(journal):
    lasting = [each for each in journal.history(CLUSTER).entries if each.temporary is None]
    for entry in lasting:
        journal.write(entry)
    fresh = Journal(Settings((), journal=journal.directory))
    with mock.patch.object(fresh, "entry", wraps=fresh.entry) as read:
        assert [each.entry.id for each in fresh.pending(CLUSTER)] == [TEMPORARY]
    assert lasting and not {call.args[0] for call in read.mock_calls} & {e.id for e in lasting}
