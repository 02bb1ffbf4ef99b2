"""`rota compare` and `rota tune`."""

import csv
import io
import json
import os
from statistics import mean

import pytest


def generate(rota, jobs=400, load=0.8):
    text = rota("generate", "--jobs", jobs, "--cpus", 16, "--load", load).stdout
    (rota.work / "w").write_text(text)
    return [json.loads(line) for line in text.splitlines()]


def write(rota, jobs):
    (rota.work / "w").write_text("".join(json.dumps(job) + "\n" for job in jobs))


def without_deviations(value):
    if isinstance(value, dict):
        return {key: without_deviations(value[key]) for key in value if "deviation" not in key}
    return [*map(without_deviations, value)] if isinstance(value, list) else value


def test_compare_gives_what_sim_gives_for_each(rota):
    generate(rota)
    (rota.work / "deep.yaml").write_text("policy: easy\nbackfill_depth: all\n")
    names = ["fcfs", "balanced", "deep.yaml"]
    reports = rota.json("compare", "w", "--cpus", 16, *names)
    for name, report in zip(names, reports, strict=True):
        alone = rota.json("sim", "w", "--cpus", 16, "--config" if "." in name else "--policy", name)
        assert without_deviations(report) == without_deviations(alone) | {"name": name}
    assert rota("compare", "w", "--cpus", 16, *names).stdout.splitlines()[0].split() == names
    assert "did you mean 'easy'" in rota("compare", "w", "eazy", status=2).stderr
    assert "is for presets" in rota("compare", "w", "deep.yaml", "--config", "x", status=2).stderr


def test_groups_agree_with_the_table_of_jobs(rota):
    jobs = generate(rota)
    table = rota("sim", "w", "--cpus", 16, "--policy", "easy", "--jobs", "-").stdout
    waits = [int(row["start"]) - int(row["submit"]) for row in csv.DictReader(io.StringIO(table))]
    [report] = rota.json("compare", "w", "--cpus", 16, "easy")
    for axis, name, belongs in [
            ("by_user", jobs[0]["user"], lambda job: job["user"] == jobs[0]["user"]),
            ("by_width", "2 to 4 cpus", lambda job: 2 <= job["cpus"] <= 4),
            ("by_length", "10m to 1h", lambda job: 600 <= job["runtime"] < 3600)]:
        own = [wait for job, wait in zip(jobs, waits, strict=True) if belongs(job)]
        [group] = [group for group in report[axis] if group["name"] == name]
        assert (group["jobs"], group["max_wait"]) == (len(own), max(own))
        assert group["mean_wait"] == pytest.approx(mean(own))
        assert sum(group["jobs"] for group in report[axis]) == len(jobs)


def test_error_bars_show_luck_and_nothing_else(rota):
    def deviation(*users, **second):
        write(rota, [{"id": 1, "user": users[0], "submit": 0, "runtime": 10000},
                     {"id": 2, "user": users[1], "submit": 0, "runtime": 100, **second}])
        return rota.json("compare", "w", "--cpus", 1, "fcfs")[0]["deviation"]["mean_wait"]

    assert deviation("ann", "bob") > 1000  # a race
    assert deviation("ann", "ann") < 60
    assert deviation("ann", "bob", after=[1]) < 60
    assert "±" in rota("compare", "w", "--cpus", 1, "fcfs").stdout
    assert "±" not in rota("compare", "w", "--cpus", 1, "fcfs", "--shakes", 0).stdout


def test_results_do_not_depend_on_the_cores(rota):
    generate(rota)
    words = "compare", "w", "--cpus", 16, "easy", "balanced"
    one_core = {min(os.sched_getaffinity(0))}
    alone = rota.json(*words, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert rota.json(*words) == alone


def test_users_names_cannot_steer_the_terminal(rota):
    write(rota, [{"user": "\x1b[2J", "submit": 0, "runtime": 1}])
    assert r"\x1b[2J (1)" in rota("compare", "w", "--cpus", 1, "fcfs").stdout


SITE = """\
# Our cluster
nodes:
  - {name: n, cpus: 16}
policy: fcfs  # since always
sort:
- ncpus high

- walltime high
default_time: 9d"""


def tune(rota, *options, settings=SITE, status=0):
    (rota.work / "site.yaml").write_text(settings)
    return rota("tune", "w", "--config", "site.yaml", "--tries", 20, *options, status=status)


def test_tune_prints_settings_that_do_what_it_says(rota):
    jobs = generate(rota, 600)
    options = "--aim", "mean_wait", "--limit", "max_wait <= 3x"
    text = tune(rota, *options).stdout
    found = json.loads(tune(rota, *options, "--json").stdout)
    assert (found["verdict"], found["tried"], found["judged_jobs"]) == ("better", 20, 200)
    assert text.endswith(found["settings"])
    assert "# Our cluster\nnodes:\n  - {name: n, cpus: 16}\ndefault_time: 9d\npolicy: " in text
    assert "no sort" in found["changes"]

    (rota.work / "tuned.yaml").write_text(text)
    write(rota, jobs[400:])
    before, after = rota.json("compare", "w", "site.yaml", "tuned.yaml")
    assert after["mean_wait"] < before["mean_wait"]
    assert after["deviation"] == found["found"]["deviation"]


def bursts(count, start, first, second):
    """On one cpu, two jobs queue behind a third, again and again. Each is (run time, limit)."""
    return [{"user": "ann", "submit": start + 100000 * burst + place, "runtime": runtime,
             "time": limit}
            for burst in range(count)
            for place, (runtime, limit) in enumerate([(10, 10), first, second])]


def test_tune_keeps_the_settings_if_the_gain_does_not_last(rota):
    honest = bursts(80, 0, (9000, 20000), (10, 10))
    options = "--cpus", 1, "--aim", "mean_wait", "--limit", "makespan=2x", "--json"
    write(rota, honest + bursts(40, 8000000, (9000, 20000), (10, 10)))
    assert json.loads(tune(rota, *options, settings="policy: easy").stdout)["verdict"] == "better"

    write(rota, honest + bursts(40, 8000000, (10, 20000), (1000, 1000)))
    found = json.loads(tune(rota, *options, settings="policy: easy").stdout)
    assert (found["verdict"], found["settings"]) == ("unconfirmed", "policy: easy")
    assert found["found"]["searched"]["mean_wait"] < found["current"]["searched"]["mean_wait"]


@pytest.mark.parametrize("options, settings, status, message", [
    (["--limit", "max_wait=1s"], SITE, 1, "does not keep max_wait<=1s"),
    (["--limit", "utilization>=100%"], SITE, 1, "does not keep utilization>=100.0%"),
    (["--limit", "max_wait=60"], SITE, 2, "has no unit"),
    (["--limit", "max_wait>1h"], SITE, 2, "only be bounded from above"),
    (["--limit", "utilization=80"], SITE, 2, "like 80%"),
    (["--aim", "mean_wiat"], SITE, 2, "did you mean 'mean_wait'"),
    (["--cpus", 16], "{policy: fcfs}", 1, "begin each top-level key on a line of its own"),
])
def test_tune_says_what_it_cannot_do(rota, options, settings, status, message):
    generate(rota)
    result = tune(rota, *options, settings=settings, status=status)
    assert message in result.stderr and not result.stdout


def test_settings_that_skip_more_jobs_are_pointed_out(rota):
    (rota.work / "small.yaml").write_text("nodes: [{cpus: 2}]")
    (rota.work / "large.yaml").write_text("nodes: [{cpus: 4}]")
    jobs = "".join(f'{{"submit": 0, "runtime": 9, "cpus": {cpus}}}\n' for cpus in (1, 4))
    said = rota("compare", "-", "small.yaml", "large.yaml", input=jobs).stderr
    assert "small.yaml ran 1 of the 2 jobs" in said and "large.yaml" not in said
