"""`endtime` and `deadline` against `drf`, on random mixes of arrays and single jobs"""

import json
import random
import subprocess
from pathlib import Path
from statistics import geometric_mean

from measure import Table

MIXES, USERS, SUBMISSIONS, CPUS = 20, 12, 150, 64
LOADS = [0.7, 0.95]
FIGURES = {"held_mem_time": "Held memory-time", "mean_wait": "Mean wait",
           "max_wait": "Longest wait"}


def mix(seed: int, load: float) -> str:
    """Limits are two to five times the run time. A third of the submissions have a deadline."""
    chance = random.Random(seed)
    jobs = []
    work = 0
    for _ in range(SUBMISSIONS):
        elements = round(400 ** chance.random()) if chance.random() < 0.5 else 1
        runtime, cpus = chance.randint(120, 1800), chance.choice([1, 1, 2, 4])
        job: dict[str, object] = {
            "user": f"user{chance.randrange(USERS)}", "runtime": runtime, "cpus": cpus,
            "time": runtime * chance.randint(2, 5), "mem": f"{cpus * chance.choice([1, 2, 4])}G",
        }
        if elements > 1:
            job |= {"array": f"1-{elements}", "holds": f"{round(500 ** chance.random())}G"}
        if chance.random() < 1 / 3:
            alone = runtime * -(-elements * cpus // CPUS)
            job["deadline"] = f"+{round(alone * chance.uniform(2, 10))}s"
        work += elements * runtime * cpus
        jobs.append(job)
    arrivals = sorted(chance.randrange(round(work / CPUS / load)) for _ in jobs)
    return "".join(json.dumps(job | {"submit": at}) + "\n" for job, at in zip(jobs, arrivals))


def replay(workload: str, settings: Path, policy: str) -> dict[str, float]:
    report: dict[str, float] = json.loads(subprocess.check_output(
        ["rota", "sim", "-", "--config", settings, "--policy", policy, "--json"],
        input=workload.encode()))
    return report


def run(scratch: Path) -> Table:
    settings = scratch / "mixes.yaml"
    settings.write_text(f"nodes: [{{count: 4, cpus: {CPUS // 4}, mem: 128G}}]\n")
    rows = []
    for load in LOADS:
        workloads = [mix(seed, load) for seed in range(MIXES)]
        base = [replay(workload, settings, "drf") for workload in workloads]
        for policy in "drf", "endtime", "deadline":
            reports = [replay(workload, settings, policy) for workload in workloads]
            cells = [f"{policy}, load {load}"]
            for key in FIGURES:
                ratios = [own[key] / other[key] for own, other in zip(reports, base)]
                cells.append("1" if policy == "drf" else
                             f"{geometric_mean(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})")
            missed, due = (sum(report[key] for report in reports)
                           for key in ("deadlines_missed", "deadlines"))
            rows.append([*cells, f"{missed / due:.1%}"])
    return Table(
        "Random mixes",
        f"{MIXES} made-up workloads of {SUBMISSIONS} submissions by {USERS} users on {CPUS} cpus; "
        "half are arrays that hold 1G to 500G. Ratios to `drf`: geometric mean (least–most).",
        ["Policy", *FIGURES.values(), "Deadlines missed"],
        rows,
    )
