"""real jobs that do nothing, against the rate at which xargs can start them"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from measure import Table, timed

JOBS = 2000
SLOTS = 2
ROUNDS = 3


def rota_seconds(scratch: Path) -> float:
    """In a new instance whose daemon is up. Each job writes its own output file, as by default."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    (home / "rota.yaml").write_text(f"nodes:\n  - {{name: local, cpus: {SLOTS}, mem: 1G}}\n")
    (home / "jobs.jsonl").write_text('{"command": ["/bin/true"]}\n' * JOBS)

    def rota(*words: str) -> bytes:
        return subprocess.check_output(["rota", *words], cwd=home, stderr=subprocess.PIPE,
                                       env=os.environ | {"ROTA_HOME": str(home)})

    rota("server", "start")
    try:
        began = time.perf_counter()
        rota("submit", "--from", "jobs.jsonl")
        rota("wait", "--all")
        seconds = time.perf_counter() - began
        states = [job["state"] for job in json.loads(rota("ls", "--all", "--json"))]
    finally:
        rota("server", "stop")
    if states != ["succeeded"] * JOBS:
        raise SystemExit(f"bench: {states.count('succeeded')} of {JOBS} jobs succeeded")
    return seconds


def run(scratch: Path) -> Table:
    numbers = scratch / "numbers"
    numbers.write_text("0\n" * JOBS)
    xargs = ["xargs", f"-P{SLOTS}", "-n1", "/bin/true"]
    rounds = [(timed(xargs, numbers).wall, rota_seconds(scratch)) for _ in range(ROUNDS)]
    limit, rota = (JOBS / min(times) for times in zip(*rounds))
    return Table(
        "Throughput",
        f"{JOBS:,} runs of `/bin/true` on {SLOTS} slots, from the start of `rota submit --from` to "
        f"the end of `rota wait --all`, with the state on disk; best of {ROUNDS}.",
        ["", "Jobs a second", "Share of xargs"],
        [[f"`{' '.join(xargs)}`", f"{limit:.0f}", "100%"],
         ["rota", f"{rota:.0f}", f"{rota / limit:.0%}"]],
    )
