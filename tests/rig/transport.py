"""What the tests of the protocol layer share."""

import pytest

from kafkatui.cluster import metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.messages import DELETE_GROUPS, LIST_GROUPS
from kafkatui.model.problem import Failure
from kafkatui.settings.settings import Settings


def settings_for(cluster, **settings):
    """Broker 1 is the bootstrap address."""
    return Settings(((cluster[1].host, cluster[1].port),), **settings)


def connect(cluster, **settings):
    brokers = Brokers(settings_for(cluster, **settings))
    metadata.topology(brokers)
    return brokers


def read(brokers, broker):
    return brokers.call(broker, LIST_GROUPS, states_filter=[])


def write(brokers, broker):
    return brokers.call(broker, DELETE_GROUPS, groups_names=["billing"])


def problem_from(function, *arguments, **fields):
    with pytest.raises(Failure) as caught:
        function(*arguments, **fields)
    return caught.value.problem
