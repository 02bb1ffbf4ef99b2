"""The examples of settings do what their READMEs say."""

import csv
import io
import re
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
HOUR = 3600


def replay(rota, settings, workload):
    """The rows by id."""
    table = rota("sim", "-", "--config", settings, "--jobs", "-", input=workload).stdout
    return {row["id"]: row for row in csv.DictReader(io.StringIO(table))}


@pytest.mark.parametrize("readme", sorted(EXAMPLES.glob("*/README.md")),
                         ids=lambda path: path.parent.name)
def test_the_commands_in_the_readme_run_without_a_warning(rota, readme):
    commands = "".join(re.findall(r"```sh\n(.*?)```", readme.read_text(), re.DOTALL))
    done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", commands], cwd=readme.parent,
                          env=rota.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "mean wait" in done.stdout


def fair_share(rota, settings):
    folder = EXAMPLES / "fair-share"
    return replay(rota, folder / settings, (folder / "workload.jsonl").read_text())


def test_under_fair_share_the_wide_job_starts_on_its_promise(rota):
    wide = fair_share(rota, "rota.yaml")["wide"]
    assert float(wide["start"]) == float(wide["promised_start"]) == 10 * HOUR


def test_without_promises_it_loses_the_nodes_that_were_drained_for_it(rota):
    rows = fair_share(rota, "like-pbs.yaml")
    small_starts = sorted(float(row["start"]) for id, row in rows.items() if "." in id)
    assert small_starts[:5] == [8 * HOUR] * 5
    assert rows["wide"]["promised_start"] == ""
    assert float(rows["wide"]["start"]) > float(rows["long"]["end"]) > 72 * HOUR


def large_jobs(rota, settings, walltimes):
    """Their rows, in order of start."""
    folder = EXAMPLES / "top-jobs"
    workload = subprocess.check_output([folder / "workload.py", "--walltimes", walltimes],
                                       env=rota.env, text=True)
    rows = replay(rota, folder / settings, workload)
    return sorted((rows[f"large{nodes}"] for nodes in (2, 3, 4)),
                  key=lambda row: float(row["start"]))


def hours_waited(rows):
    return [round((float(row["start"]) - float(row["submit"])) / HOUR) for row in rows]


@pytest.mark.parametrize("walltimes", ["all", "large", "none"])
def test_with_no_room_held_the_large_jobs_wait_until_the_stream_ends(rota, walltimes):
    assert hours_waited(large_jobs(rota, "unprotected.yaml", walltimes)) == [45, 47, 49]


@pytest.mark.parametrize("settings, walltimes, cpus, told_a_time", [
    ("rota.yaml", "all", [64, 48, 32], [True, True, True]),
    ("rota.yaml", "large", [64, 48, 32], [False, True, True]),
    ("rota.yaml", "none", [32, 48, 64], [False, False, False]),
    ("default-time.yaml", "large", [64, 48, 32], [True, True, True]),
    ("default-time.yaml", "none", [64, 48, 32], [True, True, True]),
])
def test_the_top_three_are_protected(rota, settings, walltimes, cpus, told_a_time):
    rows = large_jobs(rota, settings, walltimes)
    assert hours_waited(rows) == [2, 4, 6]
    assert [int(row["cpus"]) for row in rows] == cpus
    assert [row["promised_start"] != "" for row in rows] == told_a_time
    assert all(float(row["start"]) <= float(row["promised_start"] or "inf") for row in rows)


def after_the_newcomers_arrive(rota, policy):
    """The GiB-hours that the big array holds from then on, and the newcomers' longest wait."""
    folder = EXAMPLES / "endtime"
    workload = subprocess.check_output([folder / "arrays.py"], env=rota.env, text=True)
    report = rota.json("sim", "-", "--config", folder / "rota.yaml", "--policy", policy,
                       input=workload)
    users = {user["name"]: user for user in report["by_user"]}
    held_before = 3 * (400 + 64 * 2)
    held = users.pop("big")["held_mem_time"] / 2**30 / HOUR - held_before
    assert [user["jobs"] for user in users.values()] == [100] * 12
    return round(held), max(user["max_wait"] for user in users.values())


def test_endtime_frees_a_nearly_finished_arrays_memory_and_starves_nobody(rota):
    assert after_the_newcomers_arrive(rota, "drf") == (1456, 3 * HOUR + 60)
    assert after_the_newcomers_arrive(rota, "endtime") == (176, 3 * HOUR + 23 * 60)


def starts_in(rota, example):
    folder = EXAMPLES / example
    rows = replay(rota, folder / "rota.yaml", (folder / "workload.jsonl").read_text())
    return {id: float(row["start"]) for id, row in rows.items()}


def test_under_fcfs_the_small_job_does_not_pass(rota):
    assert starts_in(rota, "exact-order") == {"first": 0, "wide": 600, "small": 1200}


def test_the_first_negotiation_shares_in_inverse_ratio(rota):
    first = [id.split(".")[0] for id, start in starts_in(rota, "matchmaker").items() if start == 0]
    assert [first.count(user) for user in ("ann", "bob", "cy")] == [40, 20, 10]
