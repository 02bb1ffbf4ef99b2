"""one submission, and the time until its job starts on an idle machine"""

import os
import statistics
import time
from pathlib import Path

from instances import Shell, if_present, instance, local_node, peer, spooler, until
from measure import Table

RUNS = 200
STARTS = 21


def call_seconds(shell: Shell, command: list[str]) -> float:
    """Timed from inside, so that becoming a peer's user is no part of it."""
    script = f'for i in $(seq {RUNS}); do a=$EPOCHREALTIME; "$@" >/dev/null; ' \
             'echo $a $EPOCHREALTIME; done'
    times = shell("env", "LC_ALL=C", "bash", "-c", script, "-", *command).splitlines()
    return statistics.median(float(end) - float(start) for start, end in map(bytes.split, times))


def start_seconds(shell: Shell, submit: list[str]) -> float:
    job, mark = shell.home / "job", shell.home / "started"
    job.write_text(f"#!/bin/bash\necho $EPOCHREALTIME > {mark}\n")
    job.chmod(0o755)
    delays = []
    for _ in range(STARTS):
        began = shell("env", "LC_ALL=C", "bash", "-c", 'a=$EPOCHREALTIME; "$@" >/dev/null; echo $a',
                      "-", *submit, job)
        until(lambda: mark.exists() and mark.read_text(), "the job")
        delays.append(float(mark.read_text()) - float(began))
        mark.unlink()
        time.sleep(0.2)
    return statistics.median(delays)


def sync_seconds(scratch: Path) -> float:
    times = []
    with open(scratch / "synced", "wb", buffering=0) as file:
        for _ in range(RUNS):
            began = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - began)
    return statistics.median(times)


def of_slurm() -> tuple[float, float]:
    with peer("slurm", 2) as slurm:
        start = start_seconds(slurm, ["sbatch", "-o/dev/null"])
        return call_seconds(slurm, ["sbatch", "-H", "job"]), start


def of_spooler(scratch: Path) -> tuple[float, float]:
    with spooler(scratch, 2) as tsp:
        start = start_seconds(tsp, ["tsp"])
        return call_seconds(tsp, ["tsp", "/bin/true"]), start


def run(scratch: Path) -> Table:
    with instance(scratch, local_node(2)) as rota:
        start = start_seconds(rota, ["rota", "submit", "--"])
        call = call_seconds(rota, ["rota", "submit", "--hold", "--", "/bin/true"])
        process, sync = call_seconds(rota, ["/bin/true"]), sync_seconds(scratch)
    figures = {"rota": (call, start), "task-spooler": if_present(lambda: of_spooler(scratch)),
               "Slurm": if_present(of_slurm)}
    return Table(
        "Latency",
        f"Medians of {RUNS} submissions, and of {STARTS} jobs on an idle machine. Running "
        f"`/bin/true` took {process * 1000:.2f} ms and an fsync {sync * 1000:.2f} ms. Only rota "
        "answers after the job is on disk.",
        ["", "One submission", "÷ (2 × `/bin/true` + fsync)", "Submission to start", "÷ rota's"],
        [[name, f"{pair[0] * 1000:.2f} ms", f"{pair[0] / (2 * process + sync):.2f}×",
          f"{pair[1] * 1000:.1f} ms", f"{pair[1] / start:.1f}×"]
         for name, pair in figures.items() if pair],
    )
