"""What `serve` exports of a snapshot, and the alert rules."""

import math
import shutil
import subprocess
from pathlib import Path

from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Unread
from kafkatui.model.scope import Scope
from kafkatui.model.units import HOUR, MINUTE
from kafkatui.serve.metrics import metrics
from tests.rig import prometheus
from tests.rig.kafka import kafkatui
from tests.rig.logs import NOW
from tests.rig.runs import look

UNREAD = {100: Unread(100, NOW - 10 * MINUTE)}


def exported(snapshot, now_ms=NOW, ignored=(), partitions=False):
    families = metrics(
        snapshot, Freshness(now_ms, MINUTE), Scope(ignored=ignored), partitions=partitions
    )
    return {
        " ".join([sample.name.removeprefix("kafkatui_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def test_the_figures_of_a_group():
    found = exported(look(NOW, (0, 500), 100, unread=UNREAD), partitions=True)
    assert found["group_headroom_seconds billing orders"] == 3000
    assert found["group_lag_offsets billing orders"] == 400
    assert found["partition_behind_seconds billing orders 0"] == 600
    assert found["unknown_series kafkatui_group_headroom_seconds"] == 0


def test_never_is_infinite():
    found = exported(look(NOW, (0, 500), 100, limit_ms=-1))
    assert found["group_headroom_seconds billing orders"] == math.inf


def test_what_is_unknown_or_old_is_absent_and_counted():
    unknown = exported(look(NOW, (0, 500), 100))
    assert "group_headroom_seconds billing orders" not in unknown
    assert unknown["unknown_series kafkatui_group_headroom_seconds"] == 1
    old = exported(look(NOW, (0, 500), 100, unread=UNREAD), NOW + HOUR)
    assert {key for key in old if "billing" in key} == {"group_data_age_seconds billing orders"}
    assert old["unknown_series kafkatui_group_lag_offsets"] == 1


def test_a_loss_stays_after_the_restart_unless_the_group_is_ignored():
    assert exported(look(NOW, (400, 900), 100))["group_lost_offsets billing orders"] == 300
    after = look(NOW + 1000, (400, 900), 410, state="Stable")
    assert exported(after)["group_past_loss_offsets billing orders lost exact"] == 300
    assert not [key for key in exported(after, ignored=["bill*"]) if "billing" in key]


def test_the_alert_rules_pass_promtool(tmp_path):
    (tmp_path / "alerts.yml").write_text(kafkatui("serve", "--print-rules").out)
    cases = shutil.copy(Path(__file__).parents[1] / "fixtures/alert-cases.yml", tmp_path)
    command = [prometheus.program("promtool"), "test", "rules", cases]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
