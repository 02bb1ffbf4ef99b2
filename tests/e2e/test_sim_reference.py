"""Replays agree, start for start, with an independent reference simulator.

$ROTA_TEST_DATA/traces has its source, logs of real machines, and its results on them.
"""

import csv
import hashlib
import os
import random
import subprocess
from pathlib import Path

import pytest

TRACES = Path(os.environ.get("ROTA_TEST_DATA", "")) / "traces"
LOGS = ["NASA-iPSC", "KTH-SP2", *(pytest.param(log, marks=pytest.mark.large)
                                  for log in ("SDSC-SP2", "CTC-SP2", "SDSC-BLUE", "CEA-Curie"))]
POLICIES = ["fcfs", "easy", "conservative"]

pytestmark = pytest.mark.skipif("ROTA_TEST_DATA" not in os.environ,
                                reason="needs the recorded logs in $ROTA_TEST_DATA")


def starts(table):
    rows = (line.split(",", 5) for line in table.splitlines()[1:])
    return "".join(f"{row[0]}\t{row[4]}\n" for row in rows)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("log", LOGS)
def test_recorded_log_gives_the_reference_schedule(rota, log, policy):
    with (TRACES / "expected.tsv").open() as table:
        expected, = (row for row in csv.DictReader(table, delimiter="\t")
                     if (row["trace"], row["policy"], row["order"]) == (log, policy, "natural"))
    report = rota.json("sim", TRACES / f"{log}.swf.gz", "--policy", policy, "--jobs", "jobs.csv")

    schedule = starts((rota.work / "jobs.csv").read_text())
    assert hashlib.sha256(schedule.encode()).hexdigest() == expected["sha256"]
    assert (report["cpus"], report["jobs"]) == (int(expected["procs"]), int(expected["jobs"]))
    assert f"{report['mean_wait']:.2f}" == expected["mean_wait"]
    assert report["max_wait"] == int(expected["max_wait"])
    assert f"{report['mean_bounded_slowdown']:.4f}" == expected["mean_bsld"]
    assert report["promises_broken"] == 0


@pytest.fixture(scope="module")
def refsim(tmp_path_factory):
    program = tmp_path_factory.mktemp("reference") / "refsim"
    subprocess.run(["cc", "-O1", "-o", program, TRACES / "refsim.c"], check=True)
    return program


def untidy_log(seed):
    """Small numbers, so that many events tie; and every fault that cleaning deals with."""
    draw = random.Random(seed)
    cpus, longest = draw.choice([1, 2, 4, 7, 16]), draw.choice([3, 10, 40])
    count = draw.choice([8, 40, 300])
    lines = ["; Version: 2.2", ";", f"; MaxNodes: {cpus + 1}", f"; MaxProcs: {cpus}"]
    for _ in range(count):
        width = draw.choice([1, draw.randint(0, cpus + 1)])
        fields = [draw.randint(1, count), draw.randint(-1, count * longest // draw.choice([5, 9])),
                  -1, draw.randint(0, longest), draw.randint(-1, cpus), -1, -1, width,
                  draw.randint(-1, 2 * longest), -1, 1, draw.randint(1, 3), 1, 1, 1, 1, -1, -1]
        kept = fields[:draw.choice([9, 18])]
        lines.append(" ".join(f"{n}{draw.choice([''] * 20 + ['.75'])}" for n in kept))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("policy", POLICIES)
def test_random_logs_give_the_reference_schedule(rota, refsim, policy):
    for seed in range(int(os.environ.get("ROTA_TEST_SEEDS", 40))):
        log = untidy_log(seed)
        expected = subprocess.check_output([refsim, policy], input=log, text=True)
        table = rota("sim", "-", "--policy", policy, "--jobs", "-", input=log).stdout
        assert starts(table) == expected, f"seed {seed}"
