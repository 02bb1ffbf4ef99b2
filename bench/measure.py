"""What the benchmarks share: timing a command, the recorded logs, and tables."""

import gzip
import os
import resource
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence, Union

Command = Sequence[Union[str, Path]]


class Skipped(Exception):
    """A benchmark lacks something that it needs."""


@dataclass(frozen=True)
class Table:
    title: str
    method: str
    headings: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        lines = [self.headings, ["---"] + ["--:"] * (len(self.headings) - 1), *self.rows]
        body = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        return f"## {self.title}\n\n{self.method}\n\n{body}\n"


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: Command, stdin: Optional[Path] = None, stdout: Optional[Path] = None) -> Cost:
    """Runs a command once. Its messages are shown only if it fails."""
    with open(stdin or os.devnull, "rb") as source, open(stdout or os.devnull, "wb") as sink:
        cpu, wall = cpu_of_children(), time.perf_counter()
        subprocess.run(command, stdin=source, stdout=sink, stderr=subprocess.PIPE, check=True)
        return Cost(time.perf_counter() - wall, cpu_of_children() - cpu)


def least_cpu(*commands: tuple[Command, Optional[Path], Optional[Path]]) -> list[float]:
    """The best of five runs of each, taken in turns so that they meet the same noise.

    Slow commands get fewer: no round begins after ten seconds.
    """
    rounds: list[list[float]] = []
    while len(rounds) < 5 and sum(sum(times) for times in rounds) < 10:
        rounds.append([timed(*command).cpu for command in commands])
    return [min(times) for times in zip(*rounds)]


def traces() -> Path:
    if "ROTA_TEST_DATA" not in os.environ:
        raise Skipped("it needs recorded logs, in $ROTA_TEST_DATA/traces")
    return Path(os.environ["ROTA_TEST_DATA"]) / "traces"


def plain_log(name: str, scratch: Path) -> Path:
    """An uncompressed copy, so that zlib is no part of what is measured."""
    path = scratch / f"{name}.swf"
    if not path.exists():
        with gzip.open(traces() / f"{name}.swf.gz") as packed, path.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
    return path
