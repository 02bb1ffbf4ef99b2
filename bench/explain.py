"""`rota why`, estimates and `rota whatif` with 100,000 jobs queued, and other requests meanwhile"""

import json
import random
from pathlib import Path

from instances import Shell, instance
from measure import Table

JOBS = 100_000
CPUS = 64
# The policy, and how many different requests there are.
CASES = [("easy", 1), ("balanced", 1), ("easy", 1000), ("balanced", 1000), ("balanced", JOBS)]


def queue(kinds: int) -> bytes:
    dice = random.Random(1)
    requests = [{"command": ["true"], "cpus": 1 << dice.randrange(5), "time": 600 + 7 * kind}
                for kind in range(kinds)]
    return "".join(json.dumps(requests[job % kinds]) + "\n" for job in range(JOBS)).encode()


def measure(rota: Shell) -> list[str]:
    last = str(JOBS + 1)
    estimates = rota.with_bystander(lambda: rota("rota", "ls", last))
    jobs = rota.json("rota", "ls", "--state", "queued")
    if len(jobs) != JOBS or not all(job["estimated_start"] for job in jobs):
        raise SystemExit("bench: not every queued job has an estimated start")
    whys = [rota.with_bystander(lambda: rota("rota", "why", job))
            for job in ("2", str(JOBS // 2), last)]
    whatif = rota.with_bystander(lambda: rota("rota", "whatif", "--add-nodes", "1"))
    slowest_other = max(delay for _, delay in (estimates, whatif, *whys))
    return [f"{max(whys)[0] * 1000:.0f} ms", f"{estimates[0]:.2f} s",
            f"{sum(job['rough_estimate'] for job in jobs) / JOBS:.0%}", f"{whatif[0]:.1f} s",
            f"{slowest_other * 1000:.0f} ms"]


def run(scratch: Path) -> Table:
    rows = []
    for policy, kinds in CASES:
        settings = f"nodes: [{{name: local, cpus: {CPUS}}}]\npolicy: {policy}\n"
        with instance(scratch, settings) as rota:
            # It takes the whole machine for a day, so the queue stands still.
            rota("rota", "submit", "-c", CPUS, "-t", "1d", "--", "sleep", "86400")
            rota("rota", "submit", "--from", "-", stdin=queue(kinds))
            rows.append([f"`{policy}`, {kinds:,}", *measure(rota)])
    return Table(
        "Reasons and estimates",
        f"{JOBS:,} jobs queued on {CPUS} cpus; wall time of one run of each command. `why` is the "
        "slowest of the first, middle and last job. Estimates are the first `rota ls ID`, which "
        "waits for all of them. The last column is the slowest reply to another client that asks "
        "every 2 ms throughout.",
        ["Policy, different requests", "`why`", "Estimates", "Rough", "`whatif`", "Other requests"],
        rows,
    )
