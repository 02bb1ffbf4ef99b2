"""how good the default policy's schedules are, against EASY backfilling"""

import json
import subprocess
from pathlib import Path
from statistics import geometric_mean

from measure import Table, plain_log

LOGS = ["KTH-SP2", "CTC-SP2", "SDSC-SP2", "SDSC-BLUE"]
FIGURES = {
    "mean_bounded_slowdown": "Mean bounded slowdown",
    "mean_wait": "Mean wait",
    "wide_mean_wait": "Mean wait of wide jobs",
    "max_wait": "Longest wait",
}


def row(name: str, ratios: list[float], broken: int) -> list[str]:
    slowdown, *waits = ratios
    return [name, f"{slowdown:.3f} (1 ÷ {1 / slowdown:.2f})", *(f"{r:.3f}" for r in waits),
            str(broken)]


def run(scratch: Path) -> Table:
    ratios, broken = [], []
    for name in LOGS:
        command = ["rota", "compare", str(plain_log(name, scratch)), "easy", "balanced", "--json",
                   "--shakes", "0"]
        easy, balanced = json.loads(subprocess.check_output(command))
        ratios.append([balanced[figure] / easy[figure] for figure in FIGURES])
        broken.append(balanced["promises_broken"])
    means = [geometric_mean(column) for column in zip(*ratios)]
    return Table(
        "The default policy",
        "`balanced` ÷ `easy`, from `rota compare LOG easy balanced`; lower is better. A wide job "
        "takes a quarter of the machine or more.",
        ["Log", *FIGURES.values(), "Promises broken"],
        [*map(row, LOGS, ratios, broken), row("geometric mean", means, sum(broken))],
    )
