"""short jobs on nodes that are borrowed from a real Slurm, against sending them to that Slurm"""

import os
import shutil
import time
from pathlib import Path

from instances import Shell, free_address, peer, until
from measure import Table

JOBS = 1000
SLOTS = 2


def directly(slurm: Shell) -> float:
    began = time.perf_counter()
    slurm("sbatch", "--array", f"1-{JOBS}", "-o", "/dev/null", "--wrap", "exec /bin/true")
    until(lambda: not slurm("squeue", "-h"), "Slurm's jobs", pause=0.25)
    return time.perf_counter() - began


def through_rota(slurm: Shell) -> tuple[float, float]:
    """From submission, and from the first start. Slurm's user may not reach the checkout."""
    programs = slurm.home / "bin"
    programs.mkdir()
    for name in "rota", "rotad", "rota-runner", "nats-server":
        shutil.copy(shutil.which(name) or name, programs)
    rota = Shell(slurm.home, slurm.env | {"PATH": f"{programs}{os.pathsep}{slurm.env['PATH']}",
                                          "ROTA_HOME": str(slurm.home / "rota")}, slurm.prefix)
    rota("sh", "-c", "mkdir rota && cat > rota/rota.yaml", stdin=(
        f"nodes: [{{name: 'loan[1-{SLOTS}]', cpus: 1, elastic: true}}]\n"
        f"cluster: {{nats: '{free_address()}', elastic: {{from: slurm, walltime: 1h, idle: 1s}}}}"
    ).encode())
    rota("rota", "cluster", "init")
    with rota.running(["nats-server", "-c", "rota/cluster/nats.conf"]):
        rota("rota", "server", "start")
        try:
            seconds = rota.seconds("rota", "submit", "--array", f"1-{JOBS}", "-t1m", "-o/dev/null",
                                   "--", "/bin/true") + rota.seconds("rota", "wait", "--all")
            array = rota.json("rota", "show", 1)
            until(lambda: not slurm("squeue", "-h"), "the nodes to be given back")
        finally:
            rota("rota", "server", "stop")
    return seconds, array["ended"] - array["started"]


def run(_: Path) -> Table:
    with peer("slurm", SLOTS) as slurm:
        (whole, busy), theirs = through_rota(slurm), directly(slurm)
    return Table(
        "Borrowed nodes",
        f"An array of {JOBS:,} runs of `/bin/true` on a tuned Slurm with {SLOTS} cpus, from "
        "submission to the last end.",
        ["Sent to", "Jobs a second", "Ratio"],
        [["Slurm", f"{JOBS / theirs:.0f}", "1×"],
         *([name, f"{JOBS / ours:.0f}", f"{theirs / ours:.1f}×"] for name, ours in
           [("rota, which first has to borrow the nodes", whole),
            ("rota, from when they have come", busy)])],
    )
