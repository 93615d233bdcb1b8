"""Accounts that may see only part of a cluster, and the least that each feature needs."""

import pytest

from kafkatui.session.session import Session
from kafkatui.settings.options import Options, resolve
from tests.rig.kafka import kafkatui, unique
from tests.rig.secured import secured_broker
from tests.rig.watching import view_of

CLUSTER = ("Describe", "Cluster")
TOPICS, CONFIGS = ("Describe", "Topic", "*"), ("DescribeConfigs", "Topic", "*")
GROUPS = ("Describe", "Group", "*")


@pytest.fixture(scope="module")
def cluster():
    """`ours` has read all of `orders`; `theirs` has lost records of `payroll`."""
    with secured_broker(tls=False) as cluster:
        for topic in ("orders", "payroll"):
            cluster.produce(cluster.topic(name=topic), [b"record"] * 10)
        cluster.commit("orders", {0: 10}, "ours")
        cluster.commit("payroll", {0: 1}, "theirs")
        cluster.trim("payroll", 5)
        yield cluster


def by(key, rows):
    return {row[key]: row for row in rows}


def test_the_documented_acls_for_looking_show_everything(cluster):
    account = cluster.account(CLUSTER, TOPICS, CONFIGS, GROUPS)
    for words in (["topics"], ["groups"], ["config", "orders"], ["partitions", "orders"]):
        ours, everything = (run(*words, "--json") for run in (_as(account), cluster.cli))
        assert ours.rows and not ours.err
        assert [_without(row, "records") for row in ours.rows] == [
            _without(row, "records") for row in everything.rows
        ]
    assert not kafkatui(*account, "disks", "--sample", "0s").err
    assert "theirs" in kafkatui(*account, "check", code=2).out
    assert kafkatui(*account, "check", "--ignore", "theirs").out.startswith("OK")


def _as(account):
    return lambda *words: kafkatui(*account, *words)


def _without(row, key):
    return {**row, key: None}


def test_groups_that_the_listing_omits_are_not_vouched_for(cluster):
    account = cluster.account(TOPICS, CONFIGS, ("Describe", "Group", "ours"))
    listed = kafkatui(*account, "groups", "--json")
    assert list(by("group", listed.rows)) == ["ours"] and "Describe on the cluster" in listed.err
    assert kafkatui(*account, "check", code=3).out.startswith("UNKNOWN")
    assert "the 1 visible group" in kafkatui(*account, "check", "--visible-only").out
    assert "not authorised" in kafkatui(*account, "groups", "theirs", code=1).err
    assert "not authorised" in kafkatui(*account, "check", "theirs", code=3).err


def test_a_listed_group_that_is_denied_says_so_by_itself(cluster):
    account = cluster.account(CLUSTER, TOPICS, CONFIGS, ("Describe", "Group", "ours"))
    rows = by("group", kafkatui(*account, "groups", "--json", code=1).rows)
    assert rows["ours"]["lag"] == 0 and "error" not in rows["ours"]
    assert (rows["theirs"]["error"], rows["theirs"]["lost"]) == ("not_authorized", None)
    assert "theirs" in kafkatui(*account, "check", "--visible-only", code=3).out


@pytest.fixture(scope="module")
def orders_only(cluster):
    return cluster.account(CLUSTER, GROUPS, CONFIGS, ("Describe", "Topic", "orders"))


def test_commits_on_a_hidden_topic_are_not_vouched_for(orders_only):
    assert list(by("topic", kafkatui(*orders_only, "topics", "--json").rows)) == ["orders"]
    assert "not authorised" in kafkatui(*orders_only, "partitions", "payroll", code=1).err
    assert kafkatui(*orders_only, "check", code=3).out.startswith("UNKNOWN")


def test_nor_are_they_when_the_group_is_named(orders_only):
    assert kafkatui(*orders_only, "check", "theirs", code=3).out.startswith("UNKNOWN")


def test_without_configs_offsets_work_and_no_forecast_is_made(cluster):
    account = cluster.account(CLUSTER, TOPICS, GROUPS, ("DescribeConfigs", "Topic", "payroll"))
    rows = by("topic", kafkatui(*account, "topics", "--json", code=1).rows)
    assert (rows["orders"]["error"], rows["orders"]["retention_ms"]) == ("not_authorized", None)
    assert rows["orders"]["size_bytes"] > 0 and rows["payroll"]["retention_ms"] == 604_800_000
    assert "not authorised" in kafkatui(*account, "config", "orders", code=1).err
    assert kafkatui(*account, "groups", "theirs", "--json").rows[0]["lost"] == 4
    behind = cluster.commit("orders", {0: 3})
    (row,) = kafkatui(*account, "check", behind, "--json", code=3).rows
    assert row["status"] == "unknown"
    cluster.admin.delete_consumer_groups([behind])[behind].result()


def test_a_refused_log_dirs_request_leaves_size_unknown(cluster):
    account = cluster.account(TOPICS, CONFIGS, GROUPS)
    said = kafkatui(*account, "partitions", "orders", "--json")
    (row,) = said.rows
    assert (row["latest"], row["size_bytes"], row["size_error"]) == (10, None, "not_authorized")
    assert "log-dirs" in said.err
    assert "not authorised" in kafkatui(*account, "disks", code=1).text
    # The files give what the broker will not.
    options = [*account[:-1], "--log-dirs", cluster.node.log_dir]
    assert kafkatui(*options, "partitions", "orders", "--json").rows[0]["size_bytes"] > 0


def test_the_check_interval_is_assumed_without_the_brokers_configs(cluster):
    for grants, assumed in (([], True), ([("DescribeConfigs", "Cluster")], False)):
        flags = cluster.account(TOPICS, CONFIGS, *grants)
        options = Options(flags[1], properties=tuple(flags[3::2]), no_disk=True)
        view = view_of(Session(resolve(options)), "orders")
        assert (view.schedule.assumed, view.schedule.check_ms == 1000) == (assumed, not assumed)


def test_without_read_there_is_the_bound_and_the_reason(cluster):
    account = cluster.account(CLUSTER, TOPICS, CONFIGS, GROUPS)
    (row,) = kafkatui(*account, "why", "orders", "--json").rows
    assert "this is a bound" in row["next"] and "needs Read on the topic" in row["next"]
    assert "needs Read" in kafkatui(*account, "segments", "orders", code=1).err


def test_an_account_without_any_acl(cluster):
    account = cluster.account()
    assert "that this account can see" in kafkatui(*account, "topics").err
    assert kafkatui(*account, "check", code=3).out.startswith("UNKNOWN")


FEATURES = {
    "records": ("records {t}", ["Read Topic"]),
    "produce": ("produce {t} --format lines", ["Write Topic"]),
    "reset": (
        "reset --group {g} --topic {t} --to-earliest --settle 0s",
        ["Read Topic", "Read Group"],
    ),
    "set-config": ("set-config {t} retention.ms=999999999", ["AlterConfigs Topic"]),
    "trim": ("trim {t} --to-offset 1", ["Delete Topic"]),
    "create-topic": ("create-topic {t}-new", ["Create Topic"]),
    "delete-topic": ("delete-topic {t}", ["Delete Topic"]),
    "delete-group": ("delete-group {g}", ["Delete Group"]),
    "delete-offsets": (
        "delete-offsets --group {g} --topic {t} --settle 0s",
        ["Read Topic", "Delete Group"],
    ),
}


@pytest.fixture(scope="module")
def onlooker(cluster):
    return cluster.account(CLUSTER, TOPICS, CONFIGS, GROUPS)


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_needs_the_documented_acls(cluster, onlooker, feature):
    topic, group = cluster.topic(), unique("group")
    cluster.produce(topic, [b"record"] * 3)
    cluster.commit(topic, {0: 3}, group)
    line, needed = FEATURES[feature]
    words = line.format(t=topic, g=group).split() + ["--execute", "--yes"] * (feature != "records")
    names = {"Topic": topic + "-new" * (feature == "create-topic"), "Group": group}
    grants = [(*grant.split(), names[grant.split()[1]]) for grant in needed]
    account = cluster.account(CLUSTER, TOPICS, CONFIGS, GROUPS, *grants)
    assert "not authorised" in kafkatui(*onlooker, *words, stdin="line\n", code=1).text
    done = kafkatui(*account, *words, stdin="line\n")
    assert "not authorised" not in done.text
    if feature != "delete-topic":
        cluster.delete_topic(topic)
