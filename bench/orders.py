"""the cost of ranking jobs by usage and predictions, against submit order"""

from pathlib import Path

from measure import Table, least_cpu, plain_log

LOGS = ["CTC-SP2", "SDSC-BLUE", "CEA-Curie"]
POLICIES = ["easy", "fairshare", "balanced"]


def run(scratch: Path) -> Table:
    rows = []
    for name in LOGS:
        log = str(plain_log(name, scratch))
        times = least_cpu(*((["rota", "sim", log, "--policy", p], None, None) for p in POLICIES))
        rows.append([name, *(f"{time:.3f} ({time / times[0]:.2f}×)" for time in times)])
    return Table(
        "Replay under other orders",
        "Cpu seconds of `rota sim LOG --policy P`, and their ratio to `easy`; best of up to five.",
        ["Log", *POLICIES],
        rows,
    )
