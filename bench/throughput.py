"""real jobs that do nothing, against the rate at which xargs can start them"""

import time
from pathlib import Path

from instances import if_present, instance, local_node, peer, spooler, until
from measure import Table, timed

JOBS = 2000
PEER_JOBS = 300
BACKLOG = 1_000_000
SLOTS = 2
ROUNDS = 3
NO_OP = b'{"command": ["/bin/true"]}\n'


def xargs_rate(scratch: Path) -> float:
    numbers = scratch / "numbers"
    numbers.write_text("0\n" * JOBS)
    return JOBS / timed(["xargs", f"-P{SLOTS}", "-n1", "/bin/true"], numbers).wall


def rota_rate(scratch: Path) -> float:
    """In a new instance whose daemon is up. Each job writes its own output file, as by default."""
    with instance(scratch, local_node(SLOTS)) as rota:
        rota("rota", "server", "start")
        return JOBS / (rota.seconds("rota", "submit", "--from", "-", stdin=NO_OP * JOBS)
                       + rota.seconds("rota", "wait", "--all"))


def backlog_rate(scratch: Path) -> float:
    """The best of several stretches, as for an empty queue."""
    with instance(scratch, local_node(SLOTS)) as rota:
        rota("rota", "drain", "local")
        rota("rota", "submit", "--from", "-", stdin=NO_OP * BACKLOG)
        rota("rota", "resume", "local")
        return JOBS / min(rota.seconds("rota", "wait", JOBS * (turn + 1)) for turn in range(ROUNDS))


def spooler_rate(scratch: Path) -> float:
    with spooler(scratch, SLOTS) as tsp:
        sending = tsp.seconds("xargs", "-n1", "tsp", "/bin/true", stdin=b"0\n" * PEER_JOBS)
        return PEER_JOBS / (sending + tsp.seconds("tsp", "-w"))


def peer_rate(kind: str, submit: list[str], text: str, listing: list[str]) -> float:
    with peer(kind, SLOTS) as site:
        began = time.perf_counter()
        site(*submit, stdin=text.encode())
        until(lambda: not site(*listing).strip(), "its jobs", pause=0.25)
        return PEER_JOBS / (time.perf_counter() - began)


def run(scratch: Path) -> Table:
    rounds = [(xargs_rate(scratch), rota_rate(scratch)) for _ in range(ROUNDS)]
    limit, ours = map(max, zip(*rounds))
    rates = {
        f"`xargs -P{SLOTS} -n1 /bin/true`": limit,
        "rota": ours,
        f"rota, with {BACKLOG:,} jobs queued": backlog_rate(scratch),
        "task-spooler, which keeps nothing on disk": if_present(lambda: spooler_rate(scratch)),
        "Slurm": if_present(lambda: peer_rate(
            "slurm", ["sbatch", f"--array=1-{PEER_JOBS}", "-o/dev/null"],
            "#!/bin/sh\nexec /bin/true\n", ["squeue", "-h"])),
        "HTCondor": if_present(lambda: peer_rate(
            "condor", ["condor_submit"], f"executable = /bin/true\nqueue {PEER_JOBS}\n",
            ["condor_q", "-af", "ProcId"])),
    }
    return Table(
        "Throughput",
        f"Runs of `/bin/true` on {SLOTS} slots, from submission to the last end. xargs and rota, "
        f"whose state is on disk, run {JOBS:,}, best of {ROUNDS}; the others {PEER_JOBS}, once.",
        ["", "Jobs a second", "Share of xargs", "rota ÷ this"],
        [[name, f"{rate:.0f}", f"{rate / limit:.1%}", f"{ours / rate:.1f}×"]
         for name, rate in rates.items() if rate],
    )
