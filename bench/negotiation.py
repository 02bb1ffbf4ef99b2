"""one negotiation of `matchmaker` over 10,000 nodes, 100 users and 100,000 jobs"""

import random
import subprocess
from pathlib import Path

from measure import Table

NODES = 10000

# The kinds of node, the cpus of each, and the cpus that another user holds.
POOLS = {
    "50 kinds of one-cpu node, idle": (50, 1, 0),
    "50 kinds of eight-cpu node, idle": (50, 8, 0),
    "every one-cpu node unlike, idle": (NODES, 1, 0),
    "50 kinds of one-cpu node, all held by one user": (50, 1, NODES),
}


def settings(kinds: int, cpus: int) -> str:
    chance = random.Random(1)
    lines = ["policy: matchmaker", "users:"]
    lines += [f"  user{user}: {{priority_factor: {1 + user % 4}}}" for user in range(100)]
    lines += ["nodes:"] + [
        f"- {{name: k{kind}n, count: {NODES // kinds}, cpus: {cpus}, mem: {4 * cpus}G, "
        "require: 'TARGET.RequestCpus <= Cpus && TARGET.Owner != \"mallory\"', "
        f"attrs: {{Arch: X86_64, OpSysMajorVer: {7 + kind % 3}, "
        f"Disk: {chance.randrange(10**4, 10**5)}, KFlops: {chance.randrange(10**6)}}}}}"
        for kind in range(kinds)
    ]
    return "\n".join(lines)


def run(scratch: Path) -> Table:
    rows = []
    for name, (kinds, cpus, held) in POOLS.items():
        path = scratch / "pool.yaml"
        path.write_text(settings(kinds, cpus))
        runs = [subprocess.check_output(["bench-negotiation", path, str(held)]).split()
                for _ in range(1 if held else 3)]
        started, preempted, seconds = min(runs, key=lambda figures: float(figures[2]))
        rows.append([name, f"{int(started):,}", f"{int(preempted):,}", f"{float(seconds):.3f}"])
    return Table(
        "Negotiation",
        f"The engine admits, matches and queues 100,000 jobs of 100 users in 500 classes, each "
        f"with its own requirement, and starts all that it can on {NODES:,} nodes. Best of three, "
        "but one run where it preempts.",
        ["Nodes", "Started", "Preempted", "Cpu seconds"],
        rows,
    )
