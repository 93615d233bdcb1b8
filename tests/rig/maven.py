"""Single jars from Maven Central."""

import fcntl
import shutil
import tempfile
from pathlib import Path

from platformdirs import user_cache_path


def fetched_jar(coordinates, progress=lambda _: None):
    """The path of `group:artifact:jar:classifier:version`, which is downloaded once."""
    from jgo.maven import MavenContext

    _, artifact, _, classifier, version = coordinates.split(":")
    root = user_cache_path("kafkatui") / "jars"
    jar = root / f"{artifact}-{version}-{classifier}.jar"
    root.mkdir(parents=True, exist_ok=True)
    with (root / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jar.exists():
            progress(f"Downloading {jar.name}")
            with tempfile.TemporaryDirectory(dir=root) as partial:
                context = MavenContext(repo_cache=Path(partial), local_repos=[], timeout=30)
                shutil.move(context.create_dependency(coordinates).artifact.resolve(), jar)
    return jar
