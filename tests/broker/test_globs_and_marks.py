"""Globs and marked rows, copied commits, and the previews of large changes."""

from tests.rig.app import open_app
from tests.rig.changing import AT_ONCE, HOUR, aged, earliest, journal, run_printed
from tests.rig.kafka import unique
from tests.rig.waiting import eventually


def family(kafka, count=3, config=None, partitions=1):
    """A glob, and its topics. Each partition has five records."""
    stem = unique("family")
    names = [kafka.topic(config, partitions, f"{stem}.{n}") for n in range(count)]
    for name in names:
        kafka.produce(name, [{"key": "k", "partition": p} for p in range(partitions)] * 5)
    return f"{stem}.*", names


def test_a_glob_stands_wherever_a_topic_does(kafka):
    glob, names = family(kafka, 2)
    for command in ("partitions", "segments", "config", "why"):
        assert {row["topic"] for row in kafka.cli(command, glob, "--json").rows} == set(names)
    assert len(kafka.cli("records", f"{glob}1", "--json").lines) == 5
    assert "takes one topic" in kafka.cli("records", glob, code=2).err
    assert "No topic matches" in kafka.cli("trim", f"{glob}x", "--to-latest", code=1).err
    assert kafka.cli("create-topic", glob, code=2).err


def test_settings_of_many_topics_lead_with_the_verdict_and_say_each_note_once(kafka):
    glob, names = family(kafka)
    said = kafka.cli("set-config", glob, "retention.ms=30d", "--execute").out
    assert said.splitlines()[1] == "Changes 3 topics. Deletes no record at the next check."
    assert said.count("(now: default") == 1 and "3 of 3 topics are done" in said
    assert [kafka.overrides(name) for name in names] == [{"retention.ms": str(720 * HOUR)}] * 3
    kafka.cli("undo", "--execute")
    assert [kafka.overrides(name) for name in names] == [{}] * 3


def test_a_trim_passes_over_a_topic_that_kafka_cannot_trim_and_sums_the_losses(kafka):
    glob, names = family(kafka)
    kafka.configure(names[0], {"cleanup.policy": "compact"})
    group = kafka.commit(names[1], {0: 1})
    kafka.commit(names[2], {0: 2}, group)
    said = kafka.cli("trim", glob, "--to-offset", "4", "--execute")
    assert f"from 2 topics. Not yet read by {group} (5)." in said.out.splitlines()[1]
    assert f"Left out: {names[0]}. It is compacted" in said.err
    assert [earliest(kafka, name) for name in names] == [[0], [4], [4]]


def test_like_partitions_fold_into_one_row(kafka):
    _, (name,) = family(kafka, 1, partitions=14)
    group = kafka.commit(name, {p: 1 if p else 5 for p in range(14)})
    line = ("reset", "--group", group, "--all-topics", "--to-offset", "3", *AT_ONCE)
    said = kafka.cli(*line).out
    assert "Moves 14 partitions. Offsets passed over: 26. Read again: 2." in said.splitlines()[1]
    assert said.count("skips ") == 1 and "skips 26" in said
    assert kafka.cli(*line, "--details").out.count("skips 2") == 13


def test_a_glob_resets_only_what_each_group_reads_and_deletes_groups(kafka):
    glob, names = family(kafka, 2)
    stem, elsewhere = unique("team"), kafka.topic()
    groups = [kafka.commit(t, {0: 0}, f"{stem}-{n}") for n, t in enumerate([*names, elsewhere])]
    said = kafka.cli(
        "reset", "--group", f"{stem}-*", "--topic", glob, "--to-latest", *AT_ONCE, "--execute"
    )
    assert f"Left out: {groups[2]}" in said.err
    found = [[kafka.committed(group, name)[0] for name in names] for group in groups]
    assert found == [[5, None], [None, 5], [None, None]]
    kafka.cli("delete-group", f"{stem}-*", *AT_ONCE, "--execute")
    assert journal()[-1]["subjects"] == groups
    kafka.cli("undo", *AT_ONCE, "--execute")
    assert kafka.committed(groups[1], names[1]) == [5]


def test_a_reset_copies_another_groups_commits(kafka, tmp_path):
    _, (name,) = family(kafka, 1, partitions=2)
    source, group = kafka.commit(name, {0: 3}), kafka.commit(name, {0: 0, 1: 1})
    copy = ("--to-group", source, *AT_ONCE)
    rows = kafka.cli("reset", "--group", group, "--topic", name, *copy, "--execute", "--json").rows
    assert [row["adjusted"] for row in rows] == [None, "no_source_commit"]
    assert kafka.committed(group, name, [0, 1]) == [3, 1]
    run_printed(kafka.cli("reset", "--group", new := unique("new"), *copy).out, tmp_path)
    assert kafka.committed(new, name, [0, 1]) == [3, None]
    assert "no commits to copy" in kafka.cli("reset", "--group", new, "--to-group", "x", code=1).err


def test_saved_describe_output_brings_the_commits_back(kafka, tmp_path):
    _, (name,) = family(kafka, 1, partitions=2)
    group, file = kafka.commit(name, {0: 2, 1: 4}, unique("two words")), tmp_path / "saved.txt"
    said = kafka.tool("ConsumerGroupCommand", "--describe", "--group", group)
    file.write_text(said.stderr + said.stdout)
    kafka.commit(name, {0: 5, 1: 5}, group)
    kafka.cli("reset", "--group", group, "--from-file", file, *AT_ONCE, "--execute")
    assert kafka.committed(group, name, [0, 1]) == [2, 4]


def test_saving_a_group_lengthens_all_of_its_topics(kafka):
    short = [aged(kafka, [1], {"retention.ms": 2 * HOUR}) for _ in range(2)]
    forever, group = aged(kafka, [1]), unique("group")
    for topic in (*short, forever):
        kafka.commit(topic, {0: 0}, group)
    assert forever in kafka.cli("set-config", "--save-group", group, "--execute").err
    assert all(int(kafka.overrides(topic)["retention.ms"]) > 25 * HOUR for topic in short)
    assert journal()[0]["subjects"] == sorted(short)


async def test_marked_topics_and_groups_are_changed_together(kafka):
    glob, names = family(kafka, 2)
    groups = sorted(kafka.commit(names[0], {0: 1}) for _ in range(2))
    async with open_app(kafka.address) as person:
        await person.press("slash", *glob[:-1], "enter")
        await eventually(
            lambda: len(person.panes.topics.rows) == len(person.panes.groups.rows) == 2
        )
        await person.press("4", "g", "space", "space", "r")
        await person.preview(to="latest")
        await person.see("Moves 2 partitions of 2 groups")
        await person.apply()
        assert [kafka.committed(group, names[0]) for group in groups] == [[5], [5]]
        await person.press("ctrl+d")
        await person.previewed()
        await person.push("details")
        await person.see(f"Delete group {groups[0]}")
        await person.apply()
        await person.press("1", "space", "space", "c")
        await person.see("changes also go to 1 more.*retention.ms")
        await person.press("enter")
        await person.preview(value="30d")
        await person.apply()
        await person.press("escape", "t")
        await person.preview(to="latest")
        await person.apply("2 topics")
    assert [entry["subjects"] for entry in journal()] == [groups, groups, names, names]


def test_what_was_named_or_could_not_be_planned_is_no_success(kafka):
    glob, names = family(kafka, 2)
    kafka.configure(names[0], {"cleanup.policy": "compact"})
    rows = kafka.cli("trim", *names, "--to-latest", "--json", code=1).rows
    assert [(row["topic"], row.get("error")) for row in rows] == [
        (names[1], None),
        (names[0], "refused"),
    ]
    assert len(kafka.cli("trim", glob, "--to-latest", "--json").rows) == 1


def test_topics_that_are_checked_at_different_intervals_are_not_cut_together(kafka):
    glob, names = family(kafka, 2)
    kafka.configure(names[0], {"cleanup.policy": "compact,delete"})
    said = kafka.cli("set-config", glob, "retention.ms=1ms", "--until-deleted", code=1)
    assert "Change them separately" in said.err


async def test_marks_count_neither_on_one_groups_screen_nor_once_their_rows_are_gone(kafka):
    _, (name,) = family(kafka, 1)
    marked, other = sorted(kafka.commit(name, {0: 1}) for _ in range(2))
    async with open_app(kafka.address) as person:
        await person.choose("1", name)
        groups = person.panes.groups
        await eventually(lambda: [line.name for line in groups.rows] == [marked, other])
        await person.press("4", "g", "space", "enter", "r")
        await eventually(lambda: person.app.screen.form.values.get("group") == other)
        await person.press("escape", "escape")
        kafka.admin.delete_consumer_groups([marked])[marked].result()
        await eventually(lambda: not groups.marks, "the mark to go")
