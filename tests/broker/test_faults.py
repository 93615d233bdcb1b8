"""Every kind of change, with one fault at one of its requests. The account of it must be true."""

import random
import shutil
import threading
from collections import Counter
from typing import NamedTuple

import pytest

from kafkatui.changes.entry import ChangeKind
from tests.rig import error_answers
from tests.rig.changing import guardians, journal, journal_dir
from tests.rig.fault_cases import CASES, GROUP_TYPE_CASES, share_reset
from tests.rig.group_types import needs_group_types
from tests.rig.kafka import kafkatui
from tests.rig.proxy import Fault
from tests.rig.scripted import APIS
from tests.rig.waiting import until

SEED = 12
TIMEOUT_S = 1
FAMILIES = {
    "dropped": (Fault.DROP_AND_CLOSE, Fault.DROP_SILENTLY),
    "answer dropped": (Fault.DROP_ANSWER_AND_CLOSE, Fault.DROP_ANSWER_SILENTLY),
    "late": (Fault.HOLD,),
    "retriable error": (Fault.REFUSE, Fault.ERROR_AFTERWARDS),
}


class Schedule(NamedTuple):
    api_key: int
    number: int
    fault: Fault
    released_after_s: float | None = None
    """For a held request. None is after the command has ended."""

    def __str__(self):
        request = f"{APIS[self.api_key].name} number {self.number}"
        return f"{self.fault.name} at {request}, released after {self.released_after_s}"


class Trial:
    """One change on a topic and groups of its own."""

    def __init__(self, proxied, make_case, schedule=None):
        self.kafka, self.proxy = proxied
        shutil.rmtree(journal_dir(), ignore_errors=True)
        self.case, self.schedule = make_case(self.kafka), schedule
        self.earlier = {entry["id"] for entry in journal()}
        self.requests, self.journalled_at_write = [], []
        self.proxy.reset()
        self.proxy.rule = self.rule
        timeout_ms = 1000 * (TIMEOUT_S if schedule else 30)
        options = "-b", self.proxy.address, "--no-disk", "-X", f"request.timeout.ms={timeout_ms}"
        self.done = kafkatui(
            *options, *self.case.arguments, "--execute", stdin=self.case.stdin, code=None
        )
        self.deliver_what_is_held()

    def rule(self, api_key, number):
        self.requests.append((api_key, number))
        if APIS[api_key].writes:
            self.journalled_at_write.append(self.entry is not None)
        if self.schedule is None or self.schedule[:2] != (api_key, number):
            return Fault.PASS
        if self.schedule.released_after_s:
            threading.Timer(self.schedule.released_after_s, self.proxy.release).start()
        return self.schedule.fault

    @property
    def reached(self):
        return self.schedule[:2] in self.requests

    def deliver_what_is_held(self):
        if self.schedule and self.schedule.fault is Fault.HOLD and self.reached:
            self.proxy.release()
            key = self.schedule.api_key
            until(lambda: self.proxy.answered[key] >= self.proxy.received[key], "the late request")

    @property
    def entry(self):
        return next((each for each in journal() if each["id"] not in self.earlier), None)

    @property
    def writes(self):
        """Those that reached the broker, by API key."""
        requests = [error_answers.decoded(frame) for frame in list(self.proxy.delivered)]
        return Counter(
            api.request.API_KEY
            for api, request in requests
            if api.writes and not getattr(request, "validate_only", False)
        )

    def look(self, clean):
        """The broker shows a write a moment after it has answered."""
        if self.writes >= clean.writes and not self.case.retries:
            until(lambda: self.case.look() == self.case.after, "the change to show")
        return self.case.look()


def part_of(row):
    return row.get("group") or row["topic"], row.get("partition")


def check_lasting(trial, clean):
    case, entry, found = trial.case, trial.entry, trial.look(clean)
    assert case.retries or trial.writes <= clean.writes, "a write was sent twice, or not previewed"
    assert trial.writes.keys() <= clean.writes.keys(), "a write was not previewed"
    assert sum(trial.journalled_at_write) >= trial.writes.total(), (
        "written before it was journalled"
    )
    rows = {part_of(row): row for row in entry["changes"]} if entry else {}
    for part, value in found.items():
        row = rows.get(part)
        if row and "error" not in row:
            assert value == case.after[part], "journalled as written"
        elif row and row["error"] == "unconfirmed" and row.get("unconfirmed") != 0:
            assert value in (case.before[part], case.after[part])
            assert entry["state"] == "unknown"
        else:
            assert value == case.before[part], "journalled as not written"
    state = entry["state"] if entry else "nothing sent"
    assert state in ("nothing sent", "applied", "partial", "failed", "unknown")
    assert state != "failed" or found == case.before
    # With two groups, one can be applied while the other is refused before anything is sent.
    complete = state == "applied" and found == case.after
    assert trial.done.code == (0 if complete else 1)
    for undone in (each for each in journal() if each["id"] in trial.earlier):
        assert undone["state"] == ("restored" if complete else "applied")
    return state


def check_temporary(trial, clean):
    case = trial.case
    if trial.writes:
        until(lambda: not guardians(), "the guardian to restore")
    elif guardians() and trial.entry["state"] == "unknown":
        assert trial.kafka.cli("history", "--json").rows[0]["pending"]
        guardians()[0].terminate()  # Or it would watch for the lost write for 15 minutes.
    until(lambda: not guardians(), "the guardian to end")
    state = trial.entry["state"] if trial.entry else "nothing sent"
    assert case.look() == case.before, "the temporary value stayed"
    assert sum(trial.journalled_at_write) >= trial.writes.total(), (
        "written before it was journalled"
    )
    if trial.writes:
        assert state == "restored"
    else:
        assert state in ("nothing sent", "failed", "unknown") and trial.done.code == 1
    assert trial.done.code in (0, 1)
    if state == "unknown":
        assert trial.entry["id"] in trial.kafka.cli("topics").err
    return state


def clean_trial(proxied, make_case):
    proxied[0].empty()
    clean = Trial(proxied, make_case)
    clean = Clean(clean.requests, clean.writes, clean.entry, clean.done)
    assert clean.done.code == 0 and clean.writes, clean.done
    return clean


class Clean(NamedTuple):
    """What a change does without a fault."""

    requests: list
    writes: Counter
    entry: dict
    done: object


def schedules(clean, rng):
    """A fault of each family at each request, and at a write every fault that there is."""
    found = []
    for api_key, number in clean.requests:
        if APIS[api_key].writes:
            faults = [fault for family in FAMILIES.values() for fault in family]
            found.append(Schedule(api_key, number, Fault.HOLD, 1.5 * TIMEOUT_S))
        else:
            faults = [rng.choice(family) for family in FAMILIES.values()]
        found += [Schedule(api_key, number, fault) for fault in faults]
    return found


def run(proxied, make_case, clean, chosen):
    """How many ended in each state."""
    ends = Counter()
    for count, schedule in enumerate(chosen):
        if count % 5 == 0:
            proxied[0].empty()
        trial = Trial(proxied, make_case, schedule)
        try:
            check = check_temporary if trial.case.temporary else check_lasting
            state = check(trial, clean)
        except AssertionError as error:
            error.add_note(f"{schedule}\n{trial.done}\n{trial.entry}")
            raise
        ends[state if trial.reached else "fault not reached"] += 1
    return ends


def name_of(make_case):
    return make_case.__name__


def with_group_types(*cases):
    return [*CASES, *(pytest.param(each, marks=needs_group_types) for each in cases)]


@pytest.mark.parametrize("make_case", with_group_types(share_reset), ids=name_of)
def test_a_sample_of_faults(proxied, make_case):
    rng, clean = random.Random(f"{SEED} {make_case.__name__}"), clean_trial(proxied, make_case)
    every = schedules(clean, rng)
    last_writes = [each for each in every if APIS[each.api_key].writes][-8:]
    ends = run(proxied, make_case, clean, [*rng.sample(last_writes, 2), rng.choice(every)])
    assert ends["fault not reached"] <= 1


def test_the_cases_cover_every_kind_of_change():
    names = {name_of(each).replace("_", "-").removeprefix("set-") for each in CASES}
    assert names >= set(ChangeKind)


@pytest.mark.long
@pytest.mark.spread
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("make_case", with_group_types(*GROUP_TYPE_CASES), ids=name_of)
def test_a_fault_at_each_request_in_turn(proxied, make_case, record_property):
    clean = clean_trial(proxied, make_case)
    ends = run(proxied, make_case, clean, schedules(clean, random.Random(SEED)))
    record_property("schedules", dict(ends))
    assert ends["fault not reached"] <= ends.total() // 10


@pytest.mark.long
def test_there_are_at_least_500_schedules(proxied):
    cleans = [clean_trial(proxied, make_case) for make_case in CASES]
    assert sum(len(schedules(clean, random.Random(SEED))) for clean in cleans) >= 500
