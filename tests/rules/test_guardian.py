"""The guardian takes a topic for deleted only with proof."""

import signal
from unittest import mock

import pytest
from msgspec.structs import replace

from kafkatui.changes import guardian
from kafkatui.changes.journal import Journal
from kafkatui.model.problem import Failure
from kafkatui.settings.settings import Settings
from tests.rig.transport import settings_for
from tests.rules.test_journal import TEMPORARY, VERSION_1


@pytest.fixture
def watching(scripted_cluster):
    entry = Journal(Settings((), journal=VERSION_1)).entry(TEMPORARY)
    ours = replace(entry, cluster_id=scripted_cluster.id)
    with mock.patch.object(signal, "signal"):
        return guardian.Guardian(settings_for(scripted_cluster), ours)


def test_a_cluster_that_lists_no_topic_may_be_starting(scripted_cluster, watching, monkeypatch):
    with pytest.raises(Failure, match="may still be starting"):
        watching._is_gone("orders")
    monkeypatch.setattr(guardian, "STARTING_S", 0)
    assert watching._is_gone("orders")


def test_other_topics_show_that_the_cluster_has_started(scripted_cluster, watching):
    scripted_cluster.topics = {"payments": [1]}
    assert watching._is_gone("orders")


def test_a_topic_that_is_denied_is_not_gone(scripted_cluster, watching):
    scripted_cluster.denied.add("orders")
    with pytest.raises(Failure, match="not authorised"):
        watching._is_gone("orders")
