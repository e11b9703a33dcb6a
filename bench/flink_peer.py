"""Flink SQL as a peer: fetched from its published packages on first use, and run in one JVM."""

import hashlib
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "flink"
FETCH = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def install() -> str:
    """Returns the class path."""
    if missing := [tool for tool in ("java", "javac", "mvn") if not shutil.which(tool)]:
        raise RuntimeError(f"Flink needs a JDK 17 or later, and Maven; {missing[0]} is missing")
    pom, peer = SOURCES / "pom.xml", SOURCES / "Peer.java"
    digest = hashlib.sha256(pom.read_bytes() + peer.read_bytes()).hexdigest()[:12]
    folder = Path(tempfile.gettempdir()) / f"weir-bench-flink-{digest}"
    class_path = f"{folder}:{folder}/*"
    if not (folder / "Peer.class").exists():
        print(f"installing Flink in {folder}", file=sys.stderr)
        fetch = ["mvn", "-q", "-B", "-f", str(pom), FETCH, f"-DoutputDirectory={folder}"]
        subprocess.run(fetch, stdout=sys.stderr, check=True)
        subprocess.run(["javac", "-cp", class_path, "-d", str(folder), str(peer)], check=True)
    return class_path


class Flink:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def run(self, action: str, script: Path, output: Path) -> float:
        """Returns the job's seconds. The action is discard, write or collect: see Peer.java."""
        assert self.process.stdin
        assert self.process.stdout
        print(action, script, output, sep="\t", file=self.process.stdin, flush=True)
        if not (reply := self.process.stdout.readline()):
            raise RuntimeError(f"Flink ended with status {self.process.wait()}")
        return int(reply) / 1000

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Between jobs, its compiler and collector would take cores from whatever is timed."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


@contextmanager
def start_flink(threads: int, heap: str) -> Iterator[Flink]:
    command = ["java", f"-Xms{heap}", f"-Xmx{heap}", "-XX:+UseParallelGC", "-cp", install()]
    with subprocess.Popen(
        [*command, "Peer", str(threads)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Flink(process)
        except BaseException:
            process.kill()
            raise
