"""a controller with 5,000 agents that speak the real protocol but start no process"""

import contextlib
import time
from pathlib import Path

from instances import Shell, free_address, instance, until, usage
from measure import Table

NODES = 5000
JOBS = 100_000
AGENTS_IN_A_PROCESS = 250
QUIET_SECONDS = 25  # a silent node would be down by then


def nodes_up(rota: Shell) -> int:
    return sum(node["state"] == "up" and bool(node["found"]) for node in rota.json("rota", "nodes"))


def run_jobs(rota: Shell, *submit: str, stdin: bytes = b"") -> float:
    """Returns jobs a second."""
    rota("rota", "submit", "--hold", "-t1h", "-o/dev/null", *submit, stdin=stdin)
    seconds = rota.seconds("rota", "release", "--all") + rota.seconds("rota", "wait", "--all")
    return JOBS / seconds


def run(scratch: Path) -> Table:
    settings = (f"nodes: [{{name: 'n[1-{NODES}]', cpus: 1, mem: 1G}}]\n"
                f"cluster: {{nats: '{free_address()}'}}\n")
    with instance(scratch, settings) as rota, contextlib.ExitStack() as stack:
        rota("rota", "cluster", "init")
        nats = stack.enter_context(rota.running(["nats-server", "-c", "cluster/nats.conf"]))
        controller = rota.json("rota", "server", "start")["pid"]
        credentials = sorted((rota.home / "cluster/nodes").iterdir())
        began = time.perf_counter()
        for first in range(0, NODES, AGENTS_IN_A_PROCESS):
            stack.enter_context(rota.running(
                ["bench-phantoms", *credentials[first:first + AGENTS_IN_A_PROCESS]]))
        until(lambda: rota.json("rota", "server", "status")["totals"]["nodes_up"] == NODES
              and nodes_up(rota) == NODES, "the agents to join")
        joining = time.perf_counter() - began

        before = [usage(pid)[0] for pid in (controller, nats)]
        time.sleep(QUIET_SECONDS)
        quiet = [usage(pid) for pid in (controller, nats)]
        separate = run_jobs(rota, "--from", "-", stdin=b'{"command": ["true"]}\n' * JOBS)
        elements = run_jobs(rota, "--array", f"1-{JOBS}", "--", "true")
        cpu_for_jobs = usage(controller)[0] - quiet[0][0]
        still_up = nodes_up(rota)
    return Table(
        "A large cluster",
        f"{NODES:,} agents, each with its own credential and TLS connection, whose jobs succeed at "
        f"once with no process. They share the machine with NATS and the controller, whose state "
        f"is in SQLite. Rates are of {JOBS:,} jobs, from their release to the end of `rota wait`.",
        ["", ""],
        [["all have joined after", f"{joining:.0f} s"],
         ["nodes up at the end", f"{still_up:,}"],
         *([f"{name} while idle: share of a cpu; memory",
            f"{(cpu - earlier) / QUIET_SECONDS:.1%}; {memory >> 20} MiB"]
           for name, earlier, (cpu, memory) in zip(["controller", "NATS"], before, quiet)),
         ["separate jobs a second", f"{separate:,.0f}"],
         ["elements of an array a second", f"{elements:,.0f}"],
         ["the controller's cpu time for a job", f"{cpu_for_jobs / JOBS / 2 * 1e6:.0f} µs"]],
    )
