"""the engine's passes on 10,000 nodes, with a million jobs queued in 1,000 classes"""

import subprocess
from pathlib import Path

from measure import Table

PRESETS = ["fcfs", "firstfit", "easy", "fairshare", "matchmaker", "drf", "endtime", "deadline",
           "balanced"]


def run(_: Path) -> Table:
    return Table(
        "Passes",
        "Milliseconds of cpu time for the pass that fills 10,000 idle nodes of 32 cpus from a "
        "queue of a million jobs (100 users, 1,000 classes, up to 64 nodes wide), and for the "
        "next 2,000, each after a job's end.",
        ["Preset", "First pass", "Jobs that it starts", "Median", "99th percentile"],
        [[f"`{preset}`", *subprocess.check_output(["bench-passes", preset], text=True).split()]
         for preset in PRESETS],
    )
