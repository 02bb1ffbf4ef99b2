"""`rota why`, estimates and `rota whatif` with 100,000 jobs queued, and other requests meanwhile"""

import json
import os
import random
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Callable

from measure import Table

JOBS = 100_000
CPUS = 64
# The policy, and how many different requests there are.
CASES = [("easy", 1), ("balanced", 1), ("easy", 1000), ("balanced", 1000), ("balanced", JOBS)]


class Instance:
    """Its one running job takes the whole machine for a day, so the queue stands still."""

    def __init__(self, scratch: Path, policy: str, kinds: int):
        self.home = Path(tempfile.mkdtemp(dir=scratch))
        (self.home / "rota.yaml").write_text(
            f"nodes: [{{name: local, cpus: {CPUS}}}]\npolicy: {policy}\n")
        dice = random.Random(1)
        requests = [{"command": ["true"], "cpus": 1 << dice.randrange(5), "time": 600 + 7 * kind}
                    for kind in range(kinds)]
        (self.home / "jobs.jsonl").write_text(
            "".join(json.dumps(requests[job % kinds]) + "\n" for job in range(JOBS)))

    def rota(self, *words: str) -> bytes:
        return subprocess.check_output(["rota", *words], cwd=self.home, stderr=subprocess.PIPE,
                                       env=os.environ | {"ROTA_HOME": str(self.home)})

    def json(self, *words: str) -> Any:
        return json.loads(self.rota(*words, "--json"))

    def with_bystander(self, work: Callable[[], object]) -> tuple[float, float]:
        """Seconds for `work`, and for the slowest of the requests that another client sent."""
        delays, is_over = [0.0], threading.Event()

        def ask() -> None:
            with socket.socket(socket.AF_UNIX) as link:
                link.connect(str(next(path for path in self.home.iterdir() if path.is_socket())))
                replies = link.makefile()
                while not is_over.wait(0.002):
                    sent = time.perf_counter()
                    link.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "nodes"}\n')
                    replies.readline()
                    delays.append(time.perf_counter() - sent)

        bystander = threading.Thread(target=ask)
        bystander.start()
        began = time.perf_counter()
        try:
            work()
            return time.perf_counter() - began, max(delays)
        finally:
            is_over.set()
            bystander.join()


def measure(instance: Instance) -> list[str]:
    last = str(JOBS + 1)
    estimates = instance.with_bystander(lambda: instance.rota("ls", last))
    jobs = instance.json("ls", "--state", "queued")
    if len(jobs) != JOBS or not all(job["estimated_start"] for job in jobs):
        raise SystemExit("bench: not every queued job has an estimated start")
    whys = [instance.with_bystander(lambda: instance.rota("why", job))
            for job in ("2", str(JOBS // 2), last)]
    whatif = instance.with_bystander(lambda: instance.rota("whatif", "--add-nodes", "1"))
    slowest_other = max(delay for _, delay in (estimates, whatif, *whys))
    return [f"{max(whys)[0] * 1000:.0f} ms", f"{estimates[0]:.2f} s",
            f"{sum(job['rough_estimate'] for job in jobs) / JOBS:.0%}", f"{whatif[0]:.1f} s",
            f"{slowest_other * 1000:.0f} ms"]


def run(scratch: Path) -> Table:
    rows = []
    for policy, kinds in CASES:
        instance = Instance(scratch, policy, kinds)
        instance.rota("submit", "-c", str(CPUS), "-t", "1d", "--", "sleep", "86400")
        try:
            instance.rota("submit", "--from", "jobs.jsonl")
            rows.append([f"`{policy}`, {kinds:,}", *measure(instance)])
        finally:
            instance.rota("drain", "--force", "local")
            instance.rota("cancel", "1")
            subprocess.run(["rota", "wait", "1"], capture_output=True,
                           env=os.environ | {"ROTA_HOME": str(instance.home)})
            instance.rota("server", "stop")
    return Table(
        "Reasons and estimates",
        f"{JOBS:,} jobs queued on {CPUS} cpus; wall time of one run of each command. `why` is the "
        "slowest of the first, middle and last job. Estimates are the first `rota ls ID`, which "
        "waits for all of them. The last column is the slowest reply to another client that asks "
        "every 2 ms throughout.",
        ["Policy, different requests", "`why`", "Estimates", "Rough", "`whatif`", "Other requests"],
        rows,
    )
