"""What the simulator makes of preemption, outages, progress, held memory and deadlines."""

import json
import random
from itertools import accumulate

import pytest
from test_sim import column, job, lines, replay

GIB = 1 << 30
URGENT = """\
nodes: [{name: n, cpus: 4, mem: 8G}]
preempt: queue
queues: [{name: main}, {name: urgent, priority: 1}]
"""
VICTIM = [job("low", 0, 100, cpus=4, mem="1G", time=200),
          job("high", 30, 20, cpus=2, time=20, queue="urgent", user="bob")]


def times(rows):
    return {id: (float(row["start"]), float(row["end"]), int(row["attempts"]), row["state"])
            for id, row in rows.items()}


@pytest.mark.parametrize("terms, low, high_start, preemptions, lost, held", [
    ("", (50, 150, 2, "succeeded"), 30, 1, 4 * 30, 130),
    ("preempt_notice: 10s", (60, 160, 2, "succeeded"), 40, 1, 4 * 40, 140),
    ("preempt_notice: 70s", (0, 100, 1, "succeeded"), 100, 0, 0, 100),
    ("when_preempted: suspend", (0, 120, 1, "succeeded"), 30, 1, 0, 120),
    ("when_preempted: cancel", (0, 30, 1, "cancelled"), 30, 1, 4 * 30, 30),
])
def test_a_victim_meets_its_fate(rota, terms, low, high_start, preemptions, lost, held):
    report, rows = replay(rota, VICTIM, settings=URGENT + terms)
    assert times(rows) == {"low": low, "high": (high_start, high_start + 20, 1, "succeeded")}
    assert (report["preemptions"], report["work_lost"]) == (preemptions, lost)
    assert report["held_mem_time"] == held * GIB
    assert report["mean_wait"] == (low[0] + high_start - 30) / 2


def test_lost_work_is_not_counted_as_use(rota):
    report, _ = replay(rota, VICTIM, settings=URGENT)
    assert report["utilization"] == pytest.approx(440 / (4 * 150))
    assert report["mean_bounded_slowdown"] == (1.5 + 1) / 2
    assert {user["name"]: user["share"] for user in report["by_user"]} == pytest.approx(
        {"ann": 400 / 440, "bob": 40 / 440})
    shown = " ".join(rota("sim", "-", "--config", "site.yaml", input=lines(VICTIM)).stdout.split())
    assert "preemptions 1" in shown and "bob (1) 9.1%" in shown and "deadlines" not in shown


def test_an_outage_takes_the_jobs_of_its_node(rota):
    report, rows = replay(rota, [
        job("retried", 0, 100, require='Name == "n1"', retries=1),
        job("lost", 0, 100, nodes=2),
        job("spared", 0, 100, require='Name == "n2"'),
        job("child", 0, 1, after=["lost"]),
        {"node_down": "n1", "at": 10, "for": 20},
        {"node_down": "n1", "at": 20, "for": "1m"},
        {"node_down": "n9", "at": 0},
    ], settings="nodes: [{name: 'n[1-2]', cpus: 2}]")
    assert times(rows) == {"retried": (80, 180, 2, "succeeded"), "lost": (0, 10, 1, "lost"),
                           "spared": (0, 100, 1, "succeeded")}
    assert report["work_lost"] == 30
    assert report["changed_by_reason"] == {"node_unknown": 1, "lost": 1}


def test_an_outage_can_break_a_promise(rota):
    report, rows = replay(rota, [job(1, 0, 50, time=50), job(2, 1, 5, time=5),
                                 {"node_down": "n", "at": 40, "for": 60}],
                          settings="nodes: [{name: n, cpus: 1}]")
    assert (rows["2"]["promised_start"], rows["2"]["start"]) == ("50", "100")
    assert report["promises_broken"] == 1


def test_deadlines_and_holds_are_those_of_a_whole_array(rota):
    report, _ = replay(rota, [
        job(1, 5, 10, array="1-3%1", mem="1G", holds="10G", deadline=34),
        job(2, 5, 10, deadline="10s", user="bob"),
        job(3, 5, 10, cpus=99, deadline=1000, user="bob"),
    ])
    assert (report["deadlines"], report["deadlines_missed"]) == (3, 2)
    assert {user["name"]: (user["deadlines_missed"], user["held_mem_time"])
            for user in report["by_user"]} == {"ann": (1, 330 * GIB), "bob": (1, 0)}


@pytest.mark.parametrize("progress, first", [(False, "other"), (True, "array.2"), (0.01, "other")])
def test_progress_reaches_the_engine(rota, progress, first):
    # The array's second element is next only if its first is known to be a short one.
    settings = ("nodes: [{name: n, cpus: 2}]\nbackfill_depth: 0\n"
                "formula: 'time_left > 0 && time_left < 2000 ? 2 : user == \"bob\" ? 1 : 0'\n")
    _, rows = replay(rota, [job("block", 0, 100), job("array", 0, 500, array="1-2",
                                                      progress=progress),
                            job("other", 1, 10, user="bob")], settings=settings)
    assert column(rows, "start")[first] == "100"


@pytest.mark.parametrize("fate", ["requeue", "suspend", "cancel"])
def test_no_mix_of_upsets_overfills_the_machine_or_loses_a_job(rota, fate):
    dice = random.Random(1)
    jobs = [job(id, dice.randrange(3000), dice.randrange(200), cpus=dice.randint(1, 4), time=300,
                user=dice.choice("abc"), queue=dice.choice(["main", "main", "urgent"]), retries=9,
                progress=True) for id in range(200)]
    outages = [{"node_down": dice.choice(["n1", "n2", "n3"]), "at": dice.randrange(3000),
                "for": dice.randrange(100)} for _ in range(20)]
    settings = URGENT.replace("name: n,", "count: 3,").replace("queue\n", "[queue, priority]\n")
    settings += f"when_preempted: {fate}\npreempt_notice: 5s\n"
    report, rows = replay(rota, jobs + outages, "--html", "page", settings=settings,
                          policy="matchmaker")
    assert report["preemptions"] > 10 and len(rows) == len(jobs)
    assert set(column(rows, "state").values()) <= {"succeeded", "cancelled"}

    page = (rota.work / "page").read_text()
    data = json.loads(page.partition('id="data">')[2].partition("</script>")[0])
    ordered = list(rows.values())
    split = {row for row, _, _ in data["stretches"]}
    runs = data["stretches"] + [(place, float(row["start"]), float(row["end"]))
                                for place, row in enumerate(ordered) if place not in split]
    steps = sorted(step for place, start, end in runs for cpus in [int(ordered[place]["cpus"])]
                   for step in [(start, cpus), (end, -cpus)])
    assert max(accumulate(cpus for _, cpus in steps)) == 12
