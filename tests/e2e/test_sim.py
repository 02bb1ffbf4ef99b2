"""`rota sim` and `generate` on workloads small enough to work out on paper."""

import contextlib
import csv
import gzip
import io
import json
import os
import pty
import subprocess
from collections import Counter

import pytest

TWO_NODES = "nodes:\n  - {name: 'n[1-2]', cpus: 4, mem: 8G}\n"


def job(id, submit=0, runtime=10, **request):
    return {"id": id, "user": "ann", "submit": submit, "runtime": runtime, **request}


def lines(jobs):
    return "".join(json.dumps(one) + "\n" for one in jobs)


def swf(id, submit, runtime, cpus, limit, allocated=-1):
    return f"{id} {submit} -1 {runtime} {allocated} -1 -1 {cpus} {limit} -1 1 7 1 1 1 1 -1 -1\n"


def replay(rota, workload, *options, settings=None, policy="easy"):
    """The report, and the rows by id. Without settings, on a pool of four cpus."""
    (rota.work / "site.yaml").write_text(settings or "")
    machine = ["--config", "site.yaml"] if settings else ["--cpus", 4]
    text = workload if isinstance(workload, str) else lines(workload)
    report = rota.json("sim", "-", "--policy", policy, "--jobs", "jobs.csv", *machine, *options,
                       input=text)
    with (rota.work / "jobs.csv").open() as table:
        return report, {row["id"]: row for row in csv.DictReader(table)}


def column(rows, name):
    return {id: row[name] for id, row in rows.items()}


BACKFILL = [
    job("long", 0, 100, cpus=3, time=100),
    job("wide", 1, 50, cpus=4, time=50),
    job("late", 2, 20, time=200),
    job("fits", 3, 5, time=10),
]


def test_table_and_figures_of_a_backfill(rota):
    report, _ = replay(rota, BACKFILL)
    assert (rota.work / "jobs.csv").read_text() == (
        "id,user,queue,submit,start,end,cpus,promised_start,attempts,state,name\n"
        "long,ann,main,0,0,100,3,,1,succeeded,\n"
        "wide,ann,main,1,100,150,4,100,1,succeeded,\n"
        "late,ann,main,2,150,170,1,150,1,succeeded,\n"
        "fits,ann,main,3,3,8,1,,1,succeeded,\n")
    expected = {"jobs": 4, "skipped": 0, "mean_wait": (99 + 148) / 4, "p99_wait": 148,
                "max_wait": 148, "mean_bounded_slowdown": (1 + 149 / 50 + 168 / 20 + 1) / 4,
                "utilization": 525 / (4 * 170), "makespan": 170, "promises_made": 2,
                "promises_broken": 0, "preemptions": 0}
    assert {key: report[key] for key in expected} == pytest.approx(expected)


def test_faulty_records_are_cleaned_by_rule_and_counted(rota):
    log = ("; MaxProcs: 4\n" + swf(1, 0, -1, 1, 10) + swf(2, 0, 10, -1, 10) + swf(3, -1, 10, 1, 10)
           + swf(4, 0, 10, 5, 10) + swf(5, 9, 30, 4, 20) + swf(6, 8, 10.5, -1, -1, allocated=4))
    report, rows = replay(rota, log)
    assert (report["jobs"], report["skipped"]) == (2, 4)
    assert report["skipped_by_reason"] == dict.fromkeys(
        ["no_runtime", "no_width", "no_submit", "too_wide"], 1)
    assert report["changed_by_reason"] == dict.fromkeys(
        ["width_assumed", "limit_assumed", "fraction_cut", "out_of_order", "cut_at_limit"], 1)
    assert [(id, row["start"], row["end"]) for id, row in rows.items()] == [
        ("6", "8", "18"), ("5", "18", "38")]

    summary = rota("sim", "-", input=log).stdout
    assert "1  had no run time" in summary and "1  overran their limit" in summary
    assert "job 4: it asks for 5 cpus, and the machine has 4" in summary


def test_format_and_compression_are_told_by_content(rota):
    (rota.work / "log.jsonl").write_bytes(gzip.compress(swf(1, 5, 10, 1, 10).encode()))
    (rota.work / "log.swf.gz").write_text(lines([job(1, 5, user=7, time=10)]))
    tables = {rota("sim", name, "--cpus", 1, "--jobs", "-").stdout
              for name in ("log.jsonl", "log.swf.gz")}
    assert len(tables) == 1 and "\n1,7,main,5,5,15,1," in tables.pop()


def test_no_limit_is_not_zero_and_a_default_limit_is_enforced(rota):
    _, rows = replay(rota, [job(1, runtime=10**6)])
    assert rows["1"]["end"] == "1000000"
    report, rows = replay(rota, [job(1, runtime=10**6)], settings=TWO_NODES + "default_time: 1h\n")
    assert (rows["1"]["end"], rows["1"]["state"]) == ("3600", "timed_out")
    assert report["changed_by_reason"] == {"cut_at_limit": 1}


@pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative", "fairshare", "balanced"])
def test_fractions_and_jobs_that_take_no_time(rota, policy):
    jobs = [job(id, 0.5, runtime, cpus=4, time=5) for id, runtime in enumerate([0, 0, 1.025, 0])]
    _, rows = replay(rota, jobs, policy=policy)
    assert list(column(rows, "start").values()) == ["0.5", "0.5", "0.5", "1.525"]


def test_arrays_have_a_row_for_each_element(rota):
    report, rows = replay(rota, [job("a", array="2-6:2%2"), job("b", array="2-6:2", after_each="a"),
                                 job("c", after=["a.6"]), job("d", 50, after=["b"])])
    assert report["jobs"] == 8
    assert column(rows, "start") == {"a.2": "0", "a.4": "0", "a.6": "10", "b.2": "10", "b.4": "10",
                                     "b.6": "20", "c": "20", "d": "50"}


@pytest.mark.parametrize("submit", [0, 30, 99])
def test_failures_are_retried_and_decide_dependencies(rota, submit):
    report, rows = replay(rota, [
        job(1, exit_code=3, retries=2), job(2, submit, after=[1]), job(3, submit, after=[2]),
        job(4, submit, after_fail=[1]), job(5, submit, after_any=["1"])])
    assert [rows["1"][key] for key in ("start", "end", "attempts", "state")] == [
        "0", "30", "3", "failed"]
    assert column(rows, "start") == {"1": "0", "4": str(max(30, submit)), "5": str(max(30, submit))}
    assert report["skipped_by_reason"] == {"dependency": 2}


def test_begin_is_in_the_workloads_time_and_held_jobs_are_counted(rota):
    report, rows = replay(rota, [job(1, 5, begin=70), job(2, 5, begin="+1m"), job(3, hold=True)])
    assert column(rows, "start") == {"1": "70", "2": "65"}
    assert report["skipped_by_reason"] == {"never_started": 1}


def test_queues_priorities_and_refusals(rota):
    settings = TWO_NODES + "queues:\n  - {name: main}\n  - {name: urgent, priority: 9}\n"
    whole = dict(cpus=4, nodes=2, time=10)
    report, rows = replay(rota, [
        job("plain", **whole), job("keen", priority=5, **whole),
        job("urgent", queue="urgent", **whole), job("stray", queue="nowhere"),
        job("fat", mem="9G", array="1-3"), job("orphan", after=["stray"])], settings=settings)
    assert column(rows, "start") == {"urgent": "0", "keen": "10", "plain": "20"}
    assert report["skipped_by_reason"] == {"refused": 4, "dependency": 1}


def test_a_pool_knows_no_nodes_or_memory(rota):
    jobs = [job(1, cpus=3, mem="8G"), job(2, cpus=3, mem="8G"), job(3, nodes=2, mem="8G")]
    _, on_nodes = replay(rota, jobs, settings=TWO_NODES)
    _, pooled = replay(rota, jobs, "--cpus", 8, settings=TWO_NODES)
    assert (on_nodes["3"]["start"], pooled["3"]["start"], pooled["3"]["cpus"]) == ("10", "0", "2")


def test_swf_jobs_are_spread_over_nodes(rota):
    log = "; MaxProcs: 100\n" + "".join(swf(cpus, 0, 10, cpus, 10) for cpus in (4, 5, 8, 9))
    report, rows = replay(rota, log, settings=TWO_NODES)
    assert column(rows, "cpus") == {"4": "4", "5": "6", "8": "8"}
    assert (report["changed_by_reason"], report["skipped_by_reason"]) == (
        {"rounded_up": 1}, {"too_wide": 1})
    assert replay(rota, log, settings="backfill_depth: 2\n")[0]["cpus"] == 100


def test_users_text_stays_text(rota):
    names = ["=1+1", " @x", 'a,"b"', "\x1b[2J\n", "zoë", "-5"]
    workload = lines(job(name, user="-ann", name=name) for name in names)
    table = rota("sim", "-", "--cpus", 9, "--jobs", "-", input=workload).stdout
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [row["id"] for row in rows] == ["'=1+1", "' @x", 'a,"b"', r"\x1b[2J\x0a", "zoë", "-5"]
    assert [row["name"] for row in rows] == [row["id"] for row in rows]
    assert rows[0]["user"] == "'-ann"
    assert "\x1b" not in rota("sim", "-", "--cpus", 1, input=lines([job("\x1b", cpus=2)])).stdout


@pytest.mark.parametrize("words, status, message", [
    (["w.jsonl"], 1, "give --cpus N"),
    (["missing.swf", "--cpus", 1], 1, "missing.swf"),
    (["w.jsonl", "--cpus", 0], 2, "--cpus"),
    (["w.jsonl", "--policy", "eazy"], 2, "did you mean 'easy'"),
    (["w.jsonl", "--cpus", 1, "--jobs", "./w.jsonl"], 2, "would overwrite"),
    (["w.jsonl", "--cpus", 1, "--jobs", "/dev/full"], 1, "No space left"),
    (["w.jsonl", "--cpus", 1, "--jobs", "-", "--json"], 2, "give --jobs a file"),
])
def test_mistakes_are_named(rota, words, status, message):
    (rota.work / "w.jsonl").write_text(lines([job(1)]))
    assert message in rota("sim", *words, status=status).stderr
    assert (rota.work / "w.jsonl").read_text() == lines([job(1)])


def test_a_long_run_shows_a_bar_on_a_terminal(rota):
    screen, terminal = pty.openpty()
    process = rota.start("sim", "-", "--cpus", 1, "--json", stdin=subprocess.PIPE, stderr=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert shown.read(10) == b"\rreading  "
        assert json.loads(process.communicate(lines([job(1)]))[0])["jobs"] == 1
        rest = b""
        with contextlib.suppress(OSError):  # how a terminal says that its other end is closed
            while more := shown.read(4096):
                rest += more
    assert rest.endswith(b"\r\x1b[K")


def test_generated_workloads_follow_their_recipe(rota):
    recipe = "generate", "--jobs", 3000, "--cpus", 24, "--load", 0.5, "--seed"
    text = rota(*recipe, 7).stdout
    assert text == rota(*recipe, 7).stdout != rota(*recipe, 8).stdout
    jobs = [json.loads(line) for line in text.splitlines()]
    assert len(jobs) == 3000 and len({one["user"] for one in jobs}) > 10
    assert {one["cpus"] for one in jobs} == {1, 2, 4, 8, 16}
    assert all(0 < one["runtime"] <= one["time"] for one in jobs)
    work = sum(one["runtime"] * one["cpus"] for one in jobs)
    assert work / (24 * jobs[-1]["submit"]) == pytest.approx(0.5, rel=0.05)
    halves = Counter(one["submit"] // 43200 % 2 for one in jobs)
    assert halves[0] > 2 * halves[1]
