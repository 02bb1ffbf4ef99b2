"""The default policy meets its targets on recorded logs, from $ROTA_TEST_DATA/traces."""

import gzip
import os
from pathlib import Path
from statistics import geometric_mean

import pytest

TRACES = Path(os.environ.get("ROTA_TEST_DATA", "")) / "traces"
LOGS = ["KTH-SP2", "CTC-SP2", "SDSC-SP2", "SDSC-BLUE"]

pytestmark = pytest.mark.skipif("ROTA_TEST_DATA" not in os.environ,
                                reason="needs the recorded logs in $ROTA_TEST_DATA")


def against_easy(rota, log):
    easy, balanced = (rota.json("sim", log, "--policy", name) for name in ("easy", "balanced"))
    assert balanced["jobs"] == easy["jobs"]
    assert balanced["promises_made"] > 0
    assert balanced["promises_broken"] == 0
    figures = "mean_bounded_slowdown", "mean_wait", "wide_mean_wait", "max_wait"
    return [balanced[figure] / easy[figure] for figure in figures]


@pytest.mark.large
def test_targets_on_four_logs(rota):
    ratios = [against_easy(rota, TRACES / f"{log}.swf.gz") for log in LOGS]
    slowdown, wait, wide_wait, longest_wait = map(geometric_mean, zip(*ratios))

    assert 1 / slowdown >= 2.2
    assert wait <= 1
    assert wide_wait <= 1.15
    assert longest_wait <= 1.4


@pytest.mark.large
def test_waits_fall_as_much_when_jobs_are_a_hundred_times_longer(rota):
    submit, run_time, limit = 1, 3, 8
    with gzip.open(TRACES / "KTH-SP2.swf.gz", "rt", errors="replace") as log:
        rows = [line.split() for line in log]
    for row in rows:
        if row and not row[0].startswith(";"):
            for field in submit, run_time, limit:
                row[field] = str(int(row[field]) * 100)
    (rota.work / "slow.swf").write_text("".join(" ".join(row) + "\n" for row in rows))

    _, wait, _, _ = against_easy(rota, TRACES / "KTH-SP2.swf.gz")
    _, scaled_wait, _, _ = against_easy(rota, "slow.swf")
    assert scaled_wait == pytest.approx(wait, abs=0.1)
