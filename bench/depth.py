"""filling, listing and restarting with 90,000 separate jobs queued"""

import json
import os
import signal
import time
from pathlib import Path

from instances import Shell, if_present, instance, local_node, peer, until, usage
from measure import Table

JOBS = 90_000
SETTINGS = local_node(2) + 'http: {listen: "127.0.0.1:0"}\n'
REQUESTS = [{"command": ["echo", str(number)], "time": 600} for number in range(JOBS)]
BLOCKER = "submit", "-c2", "-t1d", "--", "sleep", "86400"


def best(shell: Shell, *command: str) -> float:
    return min(shell.seconds(*command) for _ in range(3))


def crash(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    time.sleep(0.2)


def of_rota(scratch: Path) -> list[float]:
    with instance(scratch, SETTINGS) as rota:
        rota("rota", *BLOCKER)
        send = rota.post("/v1/jobs", json.dumps(REQUESTS[:JOBS // 2]).encode())
        over_http, _ = rota.with_bystander(lambda: (send(), send()))
    with instance(scratch, SETTINGS) as rota:
        rota("rota", *BLOCKER)
        pid = rota.json("rota", "server", "status")["pid"]
        empty = usage(pid)[1]
        lines = "".join(json.dumps(request) + "\n" for request in REQUESTS).encode()
        filling = rota.seconds("rota", "submit", "--from", "-", stdin=lines)
        memory = (usage(pid)[1] - empty) / JOBS
        listing = best(rota, "rota", "ls")
        crash(pid)
        return [filling, over_http, memory, listing, rota.seconds("rota", "server", "start")]


def of_slurm() -> list[float]:
    with peer("slurm", 2) as slurm:
        pid = int((slurm.home.parent / "slurm.pids/slurmctld").read_text().split()[0])
        slurm("sbatch", "-c2", "-t1-0", "--wrap", "sleep 86400")
        empty = usage(pid)[1]
        filling = slurm.seconds("xargs", "-P4", "-I@", "sbatch", "-t10", "--wrap", "echo @",
                                stdin="\n".join(map(str, range(JOBS))).encode())
        memory = (usage(pid)[1] - empty) / JOBS
        listing = best(slurm, "squeue")
        time.sleep(10)  # it saves its state every five seconds
        crash(pid)
        began = time.perf_counter()
        with slurm.running(["/usr/sbin/slurmctld", "-D"]):
            until(lambda: b"UP" in slurm("sh", "-c", "scontrol ping || true"), "Slurm")
            slurm("scontrol", "show", "job", JOBS)
            restart = time.perf_counter() - began
            slurm("scancel", 1)
        return [filling, filling, memory, listing, restart]


def run(scratch: Path) -> Table:
    ours, theirs = of_rota(scratch), if_present(of_slurm)
    rows = [("submitting them with `--from`; with `sbatch`, four at a time", "{:.2f} s"),
            ("the same over HTTP", "{:.2f} s"), ("memory for each", "{:,.0f} bytes"),
            ("listing them", "{:.2f} s"), ("answering again after `kill -9`", "{:.2f} s")]
    return Table(
        "A deep queue",
        f"{JOBS:,} separate jobs behind one that takes the whole machine. A listing is the best "
        "of three, and the rest are single runs.",
        ["", "rota", *(["Slurm", "Slurm ÷ rota"] if theirs else [])],
        [[name, form.format(ours[row]),
          *([form.format(theirs[row]), f"{theirs[row] / ours[row]:.1f}×"] if theirs else [])]
         for row, (name, form) in enumerate(rows)],
    )
