"""every command, front end, importer, report and route, on a usual input and on one ten times it"""

import contextlib
import json
import subprocess
from pathlib import Path
from typing import Callable, Iterator

from instances import Shell, instance
from measure import Table

SIZES = 10_000, 100_000
USERS_PER_JOB = 0.1
Work = Callable[[], object]


def lines(objects: Iterator[object]) -> bytes:
    return "".join(json.dumps(each) + "\n" for each in objects).encode()


def live_cases(rota: Shell, size: int) -> dict[str, Work]:
    """In this order, on one instance. Every job of the first batch has a shape of its own."""
    def run(text: str, stdin: bytes = b"") -> Work:
        return lambda: rota("sh", "-c", f'eval "$(rota env pbs slurm condor)"; {text}', stdin=stdin)

    last, chain = size + 1, range(size + 2, 2 * size + 2)
    unlike = lines({"command": ["true"], "time": 600 + job, "cpus": 1 + job % 4}
                   for job in range(size))
    chained = lines({"command": ["true"], "after": [job - 1]} for job in chain)
    variables = {f"V{number}": "x" * 90 for number in range(size // 10)}
    return {
        "`submit --from`, all unlike": run("rota submit --from -", unlike),
        **{f"`{text}`": run(text.replace("ID", str(last))) for text in [
            "rota ls", "rota ls --json", "rota show ID", "rota why ID", "rota top --once",
            "rota nodes", "rota queues", "rota shares", "rota submit --dry-run -- true",
            "rota whatif --add-nodes 1", "rota backup copy.db", "qstat", "qstat -f -F json",
            "pbsnodes -a", "squeue", "sacct -X", "sinfo", "condor_q -nobatch", "condor_status"]},
        **{f"`GET {path}`": rota.post(path) for path in [
            "/v1/jobs", "/v1/jobs?name=none", "/v1/calendar", "/v1/status", "/metrics"]},
        "`submit --from`, one chain": run("rota submit --from -", chained),
        "`cancel` of the chain's first": run(f"rota cancel {last}"),
        "`rerun` of it": run(f"rota rerun {last}"),
        "`submit`, 10 bytes of environment for each": run("rota submit --from -", lines(iter([
            {"command": ["true"], "environment": variables}]))),
        "`condor_submit`": run("condor_submit", b"executable = /bin/true\nqueue %d\n" % size),
        **{f"`{text}`": run(text) for text in [
            "rota hold --all", "rota release --all", "rota cancel --all", "rota history",
            "rota history --last 10"]},
    }


def file_cases(rota: Shell, size: int) -> dict[str, Work]:
    users = int(size * USERS_PER_JOB)
    jobs = [(job, f"u{job % users}", job * 40, 60 + job * 7 % 900, 1 + job % 13)
            for job in range(1, size + 1)]
    files = {
        "jobs.jsonl": lines({"id": job, "user": user, "submit": at, "runtime": ran, "cpus": cpus,
                             "time": 1000 + job} for job, user, at, ran, cpus in jobs).decode(),
        "sacct.txt": "JobID|User|Submit|Start|End|ReqCPUS|State\n" + "".join(
            f"{job}|{user}|{10**9 + at}|{10**9 + at}|{10**9 + at + ran}|{cpus}|COMPLETED\n"
            for job, user, at, ran, cpus in jobs),
        "pbs.log": "".join(
            f"09/09/2001 01:46:40;E;{job}.head;user={user} qtime={10**9 + at} start={10**9 + at} "
            f"end={10**9 + at + ran} Resource_List.ncpus={cpus} Exit_status=0\n"
            for job, user, at, ran, cpus in jobs),
        "condor.txt": "".join(
            f'ClusterId = {job}\nProcId = 0\nOwner = "{user}"\nQDate = {10**9 + at}\n'
            f"JobCurrentStartDate = {10**9 + at}\nCompletionDate = {10**9 + at + ran}\n"
            f"RequestCpus = {cpus}\nJobStatus = 4\n\n" for job, user, at, ran, cpus in jobs),
        "resource_group": "".join(f"u{user} {user + 1} root 10\n" for user in range(users)),
        "fair.xml": "<allocations>%s</allocations>" % "".join(
            f'<queue name="q{queue}"><weight>2</weight></queue>' for queue in range(users // 20)),
        "users.yaml": "shares:\n" + "".join(f"  u{user}: 2\n" for user in range(users)),
    }
    for name, text in files.items():
        (rota.home / name).write_text(text)

    def run(text: str) -> Work:
        return lambda: rota("rota", *text.split(), *(
            ["--cpus", "100"] if text.split()[0] in ("sim", "compare") else []))

    return {f"`rota {text}`": run(text) for text in [
        *(f"sim jobs.jsonl --policy {policy}"
          for policy in ("easy", "balanced", "fairshare", "matchmaker", "drf")),
        "sim jobs.jsonl --html report.html", "compare jobs.jsonl easy balanced", "sim sacct.txt",
        "sim pbs.log", "sim condor.txt", "import pbs resource_group", "import yarn fair.xml",
        "check users.yaml"]}


def measure(scratch: Path, size: int) -> dict[str, tuple[float, float]]:
    settings = 'nodes: [{name: local, cpus: 4}]\nhttp: {listen: "127.0.0.1:0"}\n'
    with instance(scratch, settings) as rota:
        rota("rota", "submit", "-c4", "-t1d", "--", "sleep", "86400")
        figures = {name: rota.with_bystander(work) for name, work in live_cases(rota, size).items()}
        with contextlib.suppress(subprocess.CalledProcessError):
            rota("rota", "wait", "--all")
        return figures | {name: (rota.with_bystander(work)[0], 0.0)
                          for name, work in file_cases(rota, size).items()}


def run(scratch: Path) -> Table:
    small, large = (measure(scratch, size) for size in SIZES)
    return Table(
        "Everything, at two sizes",
        f"Wall time of single runs with {SIZES[0]:,} and {SIZES[1]:,} jobs, each of a shape of its "
        "own; in the files, a user has ten. The last column is the slowest reply to another client "
        "at the larger size.",
        ["", f"{SIZES[0]:,}", f"{SIZES[1]:,}", "Growth", "Others wait"],
        [[name, f"{small[name][0] * 1000:,.0f} ms", f"{took * 1000:,.0f} ms",
          f"{took / small[name][0]:.1f}×", f"{held * 1000:,.0f} ms" if held else ""]
         for name, (took, held) in large.items()],
    )
