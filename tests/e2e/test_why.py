"""`rota why`, estimated starts, `rota whatif` and `rota replay`, against a real daemon."""

import json
import os
import re
import shlex
import signal
import time
from pathlib import Path

import pytest
from conftest import is_alive, until

MANUAL = Path(__file__).parents[2] / "docs/why.md"
HOUR = 3600
SLACK = 120  # seconds that a slow machine may take between two commands


def about(seconds):
    return pytest.approx(seconds, abs=SLACK)


def block(rota, *options):
    """Starts a job that runs until the gate `go` opens, and returns it."""
    return rota.await_state(rota.submit(*options, *rota.gated("go")), "running")


def waits_by_code(why):
    parts = {part["code"]: part["time"] for part in why["waited"]["causes"]}
    assert sum(parts.values()) == pytest.approx(why["waited"]["time"], abs=0.0005)
    return parts


def test_every_queued_job_has_an_estimate_that_is_not_called_a_promise(rota):
    rota.configure("policy: easy\n")
    began = block(rota, "-c", 4, "-t", "1h")["started"]
    first, second = (rota.submit("-c", 4, "-t", "2h", "--", "true") for _ in range(2))
    array = rota.submit("-c", 2, "-t", "1h", "--array", "1-4", "--", "true")
    child = rota.submit("--after", array, "-t", "1h", "--", "true")
    held = rota.submit("--hold", "--", "true")

    jobs = {job["id"]: job for job in rota.json("ls", "--expand")}
    hours = {first: 1, second: 3, f"{array}.2": 5, f"{array}.3": 6, child: 7}
    for job, start in hours.items():
        assert jobs[job]["estimated_start"] == about(began + start * HOUR)
        assert jobs[job]["planned_start"] == about(began + start * HOUR)
        assert (jobs[job]["promised_start"] is not None) == (job == first)
    assert jobs[held]["estimated_start"] is None
    assert re.search(rf"^{second} .*; estimated ", rota("ls").stdout, re.MULTILINE)
    assert "which is not a promise" in rota("why", second).stdout

    trial = rota.json("submit", "--dry-run", "-c", 4, "-t", "9h", "--", "true")
    assert trial["estimated_start"] == about(began + 7 * HOUR)
    rota("cancel", first)
    assert rota.job(child)["estimated_start"] == about(began + 5 * HOUR)


@pytest.mark.parametrize("option", ["--time", "--cpus", "--queue", "--require", "release"])
def test_a_suggestion_does_what_it_says(rota, option):
    rota.configure("policy: easy\nqueues: [{name: main, max_cpus: 3}, {name: spare}]\n"
                   if option == "--queue" else "policy: easy\n")
    block(rota, "-c", 3, "-t", "1h")
    if option == "--time":
        rota.submit("-c", 4, "-t", "1h", "--", "true")
    asked = {"--cpus": ["-c", 2], "release": ["--hold"]}.get(option, [])
    if option == "--require":
        rota.configure("policy: easy\n", "nodes: [{name: local, cpus: 4}, {name: far, cpus: 4}]\n")
        rota("server", "reload")
        asked = ["--require", 'Name == "far"']
    job = rota.submit("-t", "5h", *asked, "--", "true")

    why = rota.json("why", job)
    [chosen] = [each for each in why["suggestions"] if option in each["command"]]
    assert "starts now" in chosen["text"] and chosen["start"] == about(time.time())
    assert rota.state(job) in ("queued", "held")
    rota(*shlex.split(chosen["command"])[1:])
    rota("wait", job)


def test_a_started_job_keeps_what_held_it_and_who_passed_it(rota):
    rota.configure("policy: easy\nqueues: [{name: main}, {name: urgent, priority: 9}]\n")
    block(rota, "-c", 3, "-t", "1h")
    wide = rota.submit("--hold", "-c", 4, "-t", "1h", "--", "true")
    early = rota.submit("--", "true")
    rota("wait", early)
    rota("release", wide)
    small = rota.submit("-t", "1m", "--", "true")
    rota("wait", small)
    urgent = rota.submit("-t", "1m", "-q", "urgent", "--", "true")
    rota("wait", urgent)
    before = waits_by_code(rota.json("why", wide))
    rota("server", "stop")
    rota.open("go")
    rota("server", "start")
    rota("wait", wide)
    rota("server", "stop")

    why, job = rota.json("why", wide), rota.job(wide)
    parts = waits_by_code(why)
    assert why["waited"]["time"] == pytest.approx(job["started"] - job["submitted"], abs=0.0015)
    assert 0 < before["held"] == pytest.approx(parts["held"], abs=0.0025)
    assert parts["resources"] >= before["resources"] > 0
    passers = {each["id"]: each["text"] for each in why["passed_by"]}
    assert list(passers) == [early, small, urgent]
    assert "not free to start" in passers[early]
    assert "fitted into a gap" in passers[small]
    assert "urgent, has a higher priority" in passers[urgent]
    assert "3 later jobs started before it" in rota("why", wide).stdout


def test_the_time_that_a_crash_lost_is_called_unrecorded(rota):
    block(rota, "-c", 4)
    job = rota.submit("--", "true")
    daemon = rota.daemon_pid()
    os.kill(daemon, signal.SIGKILL)
    until(lambda: not is_alive(daemon))
    rota.open("go")
    rota("wait", job)
    assert waits_by_code(rota.json("why", job))["unrecorded"] > 0


# ---- whatif ----

@pytest.fixture
def queue(rota):
    """Job 1 runs for an hour on all four cpus, and jobs 2, 3 and 4 each want them for as long."""
    rota.configure("policy: easy\nqueues: [{name: main}, {name: urgent, priority: 9}]\n")
    block(rota, "-c", 4, "-t", "1h")
    for name in "two", "three", "\x1b[31mfour":
        rota.submit("-c", 4, "-t", "1h", "-J", name, "--", "true")
    return rota


def moves(reply, key):
    """In hours from now, before and after."""
    return {job["id"]: tuple(job[when] and round((job[when] - reply["now"]) / HOUR)
                             for when in ("before", "after")) for job in reply[key]}


def test_whatif_shows_who_gains_and_loses_and_changes_nothing(queue):
    def state():
        return [(job["id"], job["state"], job["promised_start"]) for job in queue.json("ls")], \
            queue.json("nodes"), queue.json("queues")

    was = state()
    more = queue.json("whatif", "--add-nodes", 1)
    assert moves(more, "gainers") == {"2": (1, 0), "3": (2, 1), "4": (3, 1)}
    assert (more["sooner"], more["later"]) == (3, 0)
    assert more["before"]["mean_wait"] == about(2 * HOUR)

    extra = queue.json("whatif", "-c", 4, "-t", "5h", "-q", "urgent")
    assert extra["job"]["start"] == about(extra["now"] + 2 * HOUR)
    assert moves(extra, "losers") == {"3": (2, 7), "4": (3, 8)}

    for change in ["--drain", "local"], ["--remove-nodes", 1]:
        drained = queue.json("whatif", *change)
        assert moves(drained, "losers")["2"] == (1, None)
        assert (drained["after"]["never"], drained["promises_broken"]) == (3, 1)

    assert moves(queue.json("whatif", "--cancel", 1), "gainers")["4"] == (3, 2)
    assert moves(queue.json("whatif", "--set", "queues.main.max_cpus=2"), "losers")["4"][1] is None
    (queue.work / "big.yaml").write_text("nodes: [{name: local, cpus: 16}]\n")
    assert moves(queue.json("whatif", "--config", "big.yaml"), "gainers")["4"] == (3, 0)
    assert queue.json("whatif", "--config", "big.yaml", "--set", "nodes.local.cpus=8")[
        "after"]["max_wait"] == about(HOUR)
    assert "\x1b" not in queue("whatif", "--add-nodes", 1).stdout
    assert state() == was


def test_whatif_starts_from_the_settings_in_force_and_not_from_the_file(queue):
    queue.configure("policy: nonsense\n")
    assert queue.json("whatif", "--backfill-depth", 2)["jobs"] == 3


def test_whatif_says_what_is_wrong(queue):
    (queue.work / "bad.yaml").write_text("\npolicy: eesy\n")
    for words, status, message in [
        ([], 2, "say what is to change"),
        (["--set", "depth"], 2, "KEY=VALUE"),
        (["--policy", "easy", "--steady", "5"], 2, "--steady"),
        (["--set", "backfil_depth=3"], 1, "did you mean 'backfill_depth'"),
        (["--formula", "ncpus +"], 1, "formula=ncpus +: "),
        (["--set", "queues.slow.priority=1"], 1, "'slow'"),
        (["--set", "shares={ann"], 1, "shares={ann: "),
        (["--config", "bad.yaml"], 1, "bad.yaml:2:"),
        (["--drain", "n7"], 1, "there is no node 'n7'"),
        (["--remove-nodes", 2], 1, "cannot take 2 nodes away"),
        (["--cancel", 99], 1, "no unfinished job 99"),
        (["-c", 5], 1, "the extra job would be refused"),
        (["--set", "default_time=1h"], 0, "do not touch those that are already queued"),
    ]:
        assert message in queue("whatif", *words, status=status).stderr


def test_many_questions_at_once_are_answered_or_turned_away(queue):
    askers = [queue.start(*words, "--json") for _ in range(10)
              for words in (["whatif", "--add-nodes", 1], ["why", 4], ["ls"])]
    for asker in askers:
        out, err = asker.communicate()
        assert json.loads(out) if asker.returncode == 0 else "ask again soon" in err


def test_a_long_queue_has_estimates_and_suggestions_on_request(rota):
    began = block(rota, "-c", 4, "-t", "1h")["started"]
    rota("submit", "--from", "-", input='{"command": ["true"], "cpus": 4, "time": 3600}\n' * 5100)
    assert all(job["estimated_start"] for job in rota.json("ls", "--state", "queued"))
    assert rota.job(5101)["estimated_start"] == pytest.approx(began + 5100 * HOUR, abs=2 * HOUR)
    why = rota.json("why", 30)
    assert (why["rank"]["position"], why["rank"]["of"]) == (29, 5100)
    assert why["more_to_try"] and not why["suggestions"]
    assert rota.json("why", 30, "--thorough")["suggestions"]
    assert "--backfill-depth" in rota("whatif", "--policy", "conservative", status=1).stderr
    rota("drain", "--force", "local")


def words_and_seconds(text):
    units = {"d": 86400, "h": HOUR, "m": 60, "s": 1}
    return [sum(float(count) * units[unit] for count, unit in re.findall(r"([\d.]+)(.)", word))
            if re.fullmatch(r"([\d.]+[dhms])+", word) else word for word in text.split()]


def test_the_manuals_example_of_starvation(rota):
    section = MANUAL.read_text().split("### Will this stop the starvation?")[1]
    settings, setup, session = re.findall(r"```\w*\n(.*?)```", section, re.DOTALL)[:3]
    (rota.home / "rota.yaml").write_text(settings)
    for line in setup.splitlines():
        rota(*shlex.split(line)[1:])
    command, shown = session.split("\n", 1)
    printed = rota(*shlex.split(command)[2:]).stdout
    expected = words_and_seconds(shown.replace("ann", rota.job(1)["user"]))
    assert words_and_seconds(printed) == [
        word if isinstance(word, str) else pytest.approx(word, abs=SLACK, rel=0.02)
        for word in expected]


# ---- replay ----

def test_a_live_run_replays_to_the_same_decisions(rota):
    settings = "record_events: true\npreempt: [queue]\npreempt_notice: 1s\n" \
               "queues: [{name: main}, {name: urgent, priority: 9}]\n"
    rota.configure(settings)
    blocker = block(rota, "-c", 3, "-t", "1h")["id"]
    wide = rota.submit("-c", 4, "-t", "1h", "--", "true")
    array = rota.submit("--array", "1-6%2", "-t", "1m", "--retries", 1, "--",
                        "sh", "-c", "exit $((ROTA_ARRAY_INDEX == 3))")
    rota("wait", array, status=1)
    rota.submit("--array", "1-6", "--after-each", array, "--after", wide, "-t", "1m", "--", "true")
    held = rota.submit("--hold", "--require", "Cpus > 1", "--attr", "Kind=x", "--", "true")
    rota("edit", held, "-t", "90s")
    rota("reserve", "add", "work", "--start", "+2d", "--duration", "1h")
    rota.configure(settings + "policy: fairshare\n")
    rota("server", "reload")
    rota("why", wide)
    rota("server", "stop")

    rota("release", held)
    rota("wait", rota.submit("-q", "urgent", "-c", 2, "-t", "1m", "--", "true"))
    rota.open("go")
    rota("wait", "--all", status=None)  # the skipped element may or may not be among them
    assert len(rota.job(blocker)["attempts"]) == 2
    attempts = sum(len(job["attempts"]) for job in rota.json("ls", "--all", "--expand"))
    rota("server", "stop")

    latest, earlier = (rota.home / "state" / name for name in ("events.jsonl", "events.1.jsonl"))
    assert rota.json("replay")["starts"] + rota.json("replay", earlier)["starts"] == attempts
    assert f"preempt {blocker} " in rota("replay", "--decisions").stdout
    assert "sh" not in latest.read_text().replace("finish", "").replace("share", "")

    record, copy = earlier.read_text(), rota.work / "copy"
    copy.write_text(record.replace('"cpus":3', '"cpus":4', 1))
    assert re.search(r"copy:\d+: the replay decides differently",
                     rota("replay", copy, status=1).stderr)
    copy.write_text("".join(line for line in record.splitlines(True) if '"submit"' not in line))
    assert "copy:" in rota("replay", copy, status=1).stderr
    copy.write_text(record[:-5])
    assert "unfinished" in rota("replay", copy).stderr
    copy.write_text(record.replace('"version":1', '"version":2'))
    assert "version 2" in rota("replay", copy, status=1).stderr


def test_events_are_recorded_only_on_request(rota):
    rota("server", "start")
    assert "record_events: true" in rota("replay", status=1).stderr
    rota.configure("record_events: true\n")
    assert "when the daemon next starts" in rota("server", "reload").stderr


def test_whatif_keeps_an_attribute_that_is_an_expression(rota):
    rota.configure(nodes="nodes:\n- name: local\n  cpus: 4\n  attrs:\n    Big: (Cpus > 2)\n")
    rota.submit("-c4", "-t1h", *rota.gated("go"))
    rota.submit("-t1h", "--require", "TARGET.Big", "--", "true")
    assert rota.json("whatif", "--backfill-depth", 3)["after"]["never"] == 0
