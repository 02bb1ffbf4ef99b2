"""replaying logs, against a reference simulator that knows only one pool and three policies"""

import csv
import subprocess
from pathlib import Path

from measure import Table, least_cpu, plain_log, traces

LOGS = ["KTH-SP2", "SDSC-SP2", "CTC-SP2", "SDSC-BLUE", "CEA-Curie"]
POLICIES = ["fcfs", "easy", "conservative"]


def same_starts(ours: Path, theirs: Path) -> bool:
    with ours.open() as rows:
        starts = "".join(f"{row['id']}\t{row['start']}\n" for row in csv.DictReader(rows))
    return starts == theirs.read_text()


def run(scratch: Path) -> Table:
    refsim, ours, theirs = scratch / "refsim", scratch / "ours.csv", scratch / "theirs.tsv"
    subprocess.run(["cc", "-O2", "-o", refsim, traces() / "refsim.c"], check=True)
    rows = []
    for name in LOGS:
        log = plain_log(name, scratch)
        cells = [name]
        for policy in POLICIES:
            rota, reference = least_cpu(
                (["rota", "sim", log, "--policy", policy, "--jobs", "-"], None, ours),
                ([refsim, policy], log, theirs),
            )
            if not same_starts(ours, theirs):
                raise SystemExit(f"bench: {name} under {policy} differs from refsim")
            cells.append(f"{rota:.3f} ÷ {reference:.3f} = {rota / reference:.2f}×")
        rows.append(cells)
    return Table(
        "Replay",
        "Cpu seconds of `rota sim LOG --policy P --jobs -` ÷ those of `refsim P`, on the same "
        "uncompressed file; best of up to five. Both gave the same start for every job.",
        ["Log", *POLICIES],
        rows,
    )
