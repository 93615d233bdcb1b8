"""The demos, on the real broker that they start."""

import pytest

from kafkatui.cli.start import GUIDES as NAMES
from kafkatui.demo import jars
from kafkatui.demo.guides import GUIDES
from kafkatui.demo.stage import stage
from kafkatui.model.problem import Failure
from kafkatui.ui import demo
from tests.rig.app import driving
from tests.rig.kafka import classpath, kafkatui
from tests.rig.waiting import eventually

CAPTIONS = {
    "retention": [
        "segments now begin at offsets 0 and 2",
        "lag is 3: 0 lost and 3 readable",
        "Earliest is 3; even the active segment went. Kafka's lag is 3: 3 lost and 0 readable",
        "landed at offset 3",
        "=none it stopped with an error: Offset out of range",
        "=latest it started at offset 4 and read nothing",
        "=earliest it read order-45:RECHECKED at offset 3",
        "Offset 0 became 3",
        "lag is 0: 0 lost and 0 readable",
    ],
    "shorten": ["the offsets are 2, 1, 0", "0 records are left"],
    "compaction": [
        "Left: sensor-A=12 at 2, sensor-B=20 at 3.",
        "still holds sensor-A=99 at 0",
        "earliest is 6",
    ],
    "size": ["Size overtook meter-reader"],
}


@pytest.fixture(scope="module")
def running():
    with stage(classpath()) as started:
        yield started


@pytest.mark.parametrize("name", NAMES)
async def test_a_guide_plays_unattended_and_starts_over(running, name, monkeypatch):
    monkeypatch.setattr(demo, "READING_S", 0.2)
    app = demo.demo_app(running, name, auto=True, projector=name == "size")
    async with driving(app, (80, 24)) as person:
        screen, said = app.screen, {}

        def ended():
            if said.get(screen.index) != screen.result.text:
                person.paint()
            said[screen.index] = screen.result.text
            return "starts over" in screen.result.text

        await eventually(ended, "the last step", limit=150)
        assert "That is all" in screen.result.text, said
        for caption in CAPTIONS[name]:
            assert caption in " ".join(said.values())
        assert ("2 Partitions" in person.text) == (name != "size")
        await person.see(r"\$ kafka-.*→ next step")
        if name == "shorten":
            await person.see("····")  # The strip has room beside the caption.
        await person.press("less_than_sign")
        await person.see("step 1 of")
        await eventually(lambda: "earliest 0, latest 0" in screen.result.text)
    assert set(NAMES) == set(GUIDES)


def test_missing_java_has_a_way_forward(tmp_path):
    result = kafkatui("demo", code=1, env={"PATH": str(tmp_path), "JAVA_HOME": ""}, process=True)
    assert "Install Java 17" in result.err


def test_an_interrupted_download_is_never_taken_for_whole(tmp_path, monkeypatch):
    from jgo.maven import Artifact, PythonResolver

    def cut_off(*_, **__):
        raise OSError("connection reset")

    monkeypatch.setattr(jars, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(PythonResolver, "resolve", lambda _, wanted: (wanted, []))
    monkeypatch.setattr(Artifact, "resolve", cut_off)
    for _ in range(2):
        with pytest.raises(Failure, match=r"connection reset.*run the same command again"):
            jars.classpath()
    assert not (tmp_path / "kafka" / jars.VERSION).exists()
