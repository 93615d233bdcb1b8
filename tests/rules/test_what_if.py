"""A preview gives a range wherever the moment of the check decides what goes."""

import pytest

from kafkatui.model.units import HOUR
from kafkatui.model.whatif import WhatIf, retention_effect
from kafkatui.present.changes.whatif import effect_table, retention_notes
from tests.rig.facts import broker_settings, folded, logs, offsets, settings, topic, topics
from tests.rig.logs import NOW, TP, retention, segments


@pytest.mark.parametrize(
    ("second_age", "then", "count", "freed"),
    [(HOUR - 1000, "100–200", "1–2", "1000 B to 2.0 KiB"), (0, "100", "1", "1000 B")],
)
def test_offsets_segments_and_bytes_agree(second_age, then, count, freed):
    snapshot = folded(
        topics(NOW, topic()),
        broker_settings(NOW),
        settings(NOW, {"retention.ms": "-1"}),
        offsets(NOW, (0, 300)),
        logs(NOW, segments(2 * HOUR, second_age, 0)),
    )
    shorter = retention(retention_ms=HOUR)
    effect = retention_effect(snapshot.partition(TP), shorter, NOW, None)
    what_if = WhatIf(snapshot, snapshot.topics["orders"], [effect])
    table = effect_table(what_if)
    cells = [column.show(table.items[0]) for column in table.columns[2:5]]
    assert [getattr(cell, "text", cell) for cell in cells] == [then, count, freed]
    notes = " ".join(note.text for note in retention_notes(what_if, retention(), shorter))
    assert f"That frees {freed} on each replica" in notes
