"""The app and `groups` on the large cluster, beside kaskade and Kafka's own tool."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks import peers
from benchmarks.large_cluster import add_groups, large_cluster
from kafkatui.session.scheduler import Focus
from tests.rig.kafka import KAFKATUI
from tests.rig.terminal import Terminal

RUNS = 5
STEADY_S = 60
KEYS = 150
NAMES = r"topic-0001"
OUR_LAG = r"group-00000 +(Empty +)?(\S+ +){0,2}10 "
THEIR_LAG = r"topic-0000 +5 +1 +1 +1 +0 +≈15 +≈10"


def first_seen(screen, pattern):
    """Seconds from launch until the bytes arrived that put this on screen."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        time.sleep(0.5)
        for at in screen.replay():
            if re.search(pattern, screen.current()):
                return at - screen.started
    raise TimeoutError(f"{pattern} never showed on:\n{screen.text}")


def one_launch(command, *patterns):
    with Terminal(command) as screen:
        time.sleep(3)  # Emulating the terminal meanwhile would take a core from the app.
        return [first_seen(screen, pattern) for pattern in patterns]


def launch(command, *patterns):
    runs = [one_launch(command, *patterns) for _ in range(RUNS)]
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def kaskade(address):
    return [peers.kaskade(), "admin", "-b", address, "--refresh-interval", "5"]


def launch_ratios(address):
    """In turns, so that a busy host slows both alike."""
    ratios = []
    for _ in range(2 * RUNS):
        (our_s,) = one_launch([*KAFKATUI, "-b", address], OUR_LAG)
        (their_s,) = one_launch(kaskade(address), THEIR_LAG)
        ratios.append(their_s / our_s)
    return sorted(ratios)


def steady(screen):
    """Processor share, bytes a second to the terminal, and resident MiB."""
    process = psutil.Process(screen.process.pid)
    used, sent = sum(process.cpu_times()[:4]), len(screen.raw)
    time.sleep(STEADY_S)
    share = (sum(process.cpu_times()[:4]) - used) / STEADY_S
    return share, (len(screen.raw) - sent) / STEADY_S, process.memory_info().rss / 2**20


def key_latency(screen, numbered_title):
    """The 95th percentile from a key until the title on screen has the next row's number."""
    screen.text  # noqa: B018
    pressed = []
    for _ in range(KEYS):
        pressed.append(time.perf_counter())
        screen.press("j")
        time.sleep(0.15)
    shown = {}
    for at in screen.replay():
        if title := re.search(numbered_title, screen.current()):
            shown.setdefault(int(title[1]), at)
    waits = [min(at for n, at in shown.items() if n > i) - pressed[i] for i in range(KEYS - 1)]
    return statistics.quantiles(waits, n=20)[-1] * 1000


def ours(address, *options):
    command = [*KAFKATUI, "-b", address, *options]
    names, lag = launch(command, NAMES, OUR_LAG)
    with Terminal(command) as screen:
        screen.see(OUR_LAG)
        screen.see(r"\d% checked")
        sweeping = key_latency(screen, r"Partitions · topic-(\d+)")
        screen.see("checked", gone=True, limit=300)
        time.sleep(5)
        return names, lag, *steady(screen), sweeping


def theirs(address):
    command = kaskade(address)
    names, lag = launch(command, NAMES, THEIR_LAG)
    with Terminal(command) as screen:
        first_seen(screen, THEIR_LAG)
        time.sleep(10)
        return names, lag, *steady(screen), None


def whole_process(run):
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        assert run().count("group-") >= 10_000
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def listings(kafka):
    def output(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return [
        whole_process(lambda: output(*KAFKATUI, "-b", kafka.address, "groups", "--json")),
        whole_process(
            lambda: kafka.tool("ConsumerGroupCommand", "--describe", "--all-groups").stdout
        ),
        whole_process(lambda: output(sys.executable, "-c", peers.FLOOR, kafka.address)),
    ]


def whole_cluster(kafka, runs=RUNS):
    free = ["free", "--size", "30%"]
    for command in (["audit"], free, [*free, "--no-disk"], ["check"]):
        times = []
        for _ in range(runs):
            started = time.perf_counter()
            kafka.cli(*command, process=True)
            times.append(time.perf_counter() - started)
        print(f"{' '.join(command)}: {statistics.median(times):.2f} s", flush=True)


def requests_per_second(kafka, **options):
    session = kafka.session(**options)
    subscription = session.subscribe()
    subscription.start()
    while subscription.snapshot.swept < 1:
        time.sleep(0.5)
    names = tuple(
        sorted(name for name in subscription.snapshot.topics if name.startswith("topic"))[:30]
    )
    tps = tuple(view.tp for view in subscription.snapshot.topics[names[0]].partitions)
    subscription.look_at(Focus(detailed=names[:1], topics=names, logs=tps, listed=tps[:1]))
    before = session.brokers.sent.total()
    time.sleep(STEADY_S)
    subscription.stop()
    return (session.brokers.sent.total() - before) / STEADY_S


def row(label, names, lag, share, sent, memory, keys):
    cells = (
        f"{names:.2f} s",
        f"{lag:.2f} s",
        f"{share:.1%}",
        f"{sent:,.0f} B/s",
        f"{memory:.0f} MiB",
        "" if keys is None else f"{keys:.0f} ms",
    )
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as state, large_cluster() as (kafka, far):
        os.environ["XDG_STATE_HOME"] = state
        print("| App | Topic names | With lag | CPU | To terminal | Memory | Key, 95% |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        row("kafkatui", *ours(kafka.address))
        row(f"kaskade {peers.KASKADE}", *theirs(kafka.address))
        row("kafkatui, without disk access", *ours(kafka.address, "--no-disk"))
        row("kafkatui, 50 ms away", *ours(far))
        ratios = ", ".join(f"{each:.1f}" for each in launch_ratios(kafka.address))
        print(f"Launch to lag, times as fast as kaskade: {ratios}", flush=True)
        own, tool, floor = listings(kafka)
        whole_cluster(kafka)
        rates = [requests_per_second(kafka, no_disk=each) for each in (False, True)]
        add_groups(kafka, 1000, 10_000)
        row("kafkatui, 10,000 groups", *ours(kafka.address))
        whole_cluster(kafka, runs=1)
        print(
            f"\ngroups --json {own:.2f} s, ConsumerGroupCommand {tool:.2f} s, floor {floor:.2f} s"
        )
        print(
            f"An idle app sends {rates[0]:.1f} requests a second, and {rates[1]:.1f} without disk."
        )


if __name__ == "__main__":
    main()
