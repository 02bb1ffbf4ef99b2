"""the cost of other orders, and of a log's real nodes, against submit order on one pool"""

from pathlib import Path

from measure import Command, Table, least_cpu, plain_log

# Each log's nodes, and their cpus.
LOGS = {"KTH-SP2": (100, 1), "CTC-SP2": (338, 1), "SDSC-BLUE": (144, 8), "CEA-Curie": (5832, 16)}
POLICIES = ["easy", "fairshare", "balanced", "matchmaker"]


def run(scratch: Path) -> Table:
    rows = []
    for name, (count, cpus) in LOGS.items():
        log, settings = plain_log(name, scratch), scratch / "nodes.yaml"
        settings.write_text(f"nodes: [{{name: n, count: {count}, cpus: {cpus}}}]\npolicy: easy\n")
        stock = scratch / "stock.yaml"
        stock.write_text(
            f"nodes: [{{name: n, cpus: {count * cpus}}}]\npolicy: matchmaker\npreempt: false\n")
        commands: list[Command] = [["rota", "sim", log, "--policy", policy] for policy in POLICIES]
        commands += [["rota", "sim", log, "--config", path] for path in (stock, settings)]
        times = least_cpu(*((command, None, None) for command in commands))
        rows.append([f"{name}, {count:,} × {cpus}",
                     *(f"{time:.3f} ({time / times[0]:.2f}×)" for time in times)])
    return Table(
        "Replay under other orders",
        "Cpu seconds of `rota sim LOG --policy P` on one pool, and their ratio to `easy`; best of "
        "up to five.",
        ["Log, and its nodes", *POLICIES, "with no preemption", "easy, on the nodes"],
        rows,
    )
