"""Promises, backfilling, queues, quotas, rules and reservations, with real jobs."""

import json
import os
from datetime import datetime, timedelta, timezone

import pytest


def running(rota, *options, gate="go"):
    return rota.await_state(rota.submit(*options, *rota.gated(gate)), "running")["id"]


def causes(rota, job):
    return {cause["code"]: cause["text"] for cause in rota.json("why", job)["causes"]}


@pytest.mark.parametrize("policy", ["easy", "conservative", "fairshare", "balanced"])
def test_room_is_held_for_a_wide_job_and_only_what_cannot_delay_it_passes(rota, policy):
    rota.configure(f"policy: {policy}\n")
    first = running(rota, "-c3", "-t1h")
    wide = rota.submit("-c4", "-t1h", "--", "true")
    long = rota.submit("-t1d", "--", "true")
    rota("wait", rota.submit("-t1m", "--", "true"))

    promise = rota.job(wide)["promised_start"]
    assert promise >= rota.job(first)["started"] + 3600
    assert "promised" in rota("ls", wide).stdout
    assert rota.json("why", wide)["blockers"] == [first]
    assert "promised by" in rota("why", wide).stdout
    assert "promise" in causes(rota, long)

    rota.open("go")
    rota("wait", wide, long)
    assert rota.job(wide)["promised_start"] == promise
    assert rota.job(wide)["started"] <= min(promise, rota.job(long)["started"])


def test_a_job_waiting_for_a_licence_does_not_hold_up_one_that_needs_only_idle_cpus(rota):
    rota.configure("policy: easy\nresources: {licence: 1}\n")
    running(rota, "--resource", "licence=1", "-t1h")
    second = rota.submit("--resource", "licence=1", "-t1h", "--", "true")
    rota("run", "-c2", "-t1d", "--", "true")
    assert "licence" in causes(rota, second)["resources"]


def test_behind_a_job_with_no_limit_a_promise_holds_a_place_and_says_so(rota):
    rota.configure("policy: easy\n")
    endless = running(rota, "-c3")
    wide = rota.submit("-c4", "--", "true")
    assert rota.job(endless)["time"] is None
    assert rota.job(wide)["promised_start"] is None
    assert "no time limit" in rota("why", wide).stdout
    assert rota.state(rota.submit("--", "true")) == "queued"


def test_live_jobs_start_in_the_order_that_the_simulator_gives(rota):
    rota.configure("policy: easy\n")
    shapes = [(3, 600), (4, 600), (1, 6000), (1, 60), (4, 600)]
    jobs = [{"cpus": cpus, "time": time} for cpus, time in shapes]
    run_times = [2, 0.2, 0.2, 0.2, 0.2]
    workload = [job | {"id": i + 1, "user": "ann", "submit": 0, "runtime": run_times[i]}
                for i, job in enumerate(jobs)]
    rota("sim", "-", "--config", rota.home / "rota.yaml", "--jobs", "starts.csv",
         input="\n".join(map(json.dumps, workload)))
    rows = [row.split(",") for row in (rota.work / "starts.csv").read_text().splitlines()[1:]]
    simulated = [row[0] for row in sorted(rows, key=lambda row: (float(row[4]), int(row[0])))]

    live = [job | {"command": ["true"]} for job in jobs]
    live[0]["command"] = rota.gated("go")[1:]
    rota("submit", "--from", "-", input="\n".join(map(json.dumps, live)))
    rota("wait", 4)
    rota.open("go")
    rota("wait", "--all")
    jobs = sorted(rota.json("ls", "--all"), key=lambda job: job["started"])
    started = [job["id"] for job in jobs]
    started[:2] = sorted(started[:2])  # these two are launched together
    assert started == simulated == ["1", "4", "2", "3", "5"]


def test_live_jobs_start_at_about_the_times_that_the_simulator_gives(rota):
    rota.configure("policy: easy\n")
    shapes = [(3, 600, 1.5), (4, 600, 0.5), (1, 6000, 0.5), (1, 60, 0.2), (4, 600, 0.2)]
    rota("wait", *rota.submit_all({"cpus": cpus, "time": time, "command": ["sleep", str(nap)]}
                                  for cpus, time, nap in shapes))
    live = rota.json("ls", "--all")
    # With the run times as they were, so that a slow machine stretches both alike.
    workload = [{"id": job["id"], "user": "ann", "submit": 0, "cpus": job["cpus"],
                 "time": job["time"], "runtime": job["ended"] - job["started"]} for job in live]
    rota("sim", "-", "--config", rota.home / "rota.yaml", "--jobs", "starts.csv",
         input="\n".join(map(json.dumps, workload)))
    rows = [row.split(",") for row in (rota.work / "starts.csv").read_text().splitlines()[1:]]
    simulated = {row[0]: float(row[4]) for row in rows}
    starts = {job["id"]: job["started"] - live[0]["started"] for job in live}
    print(starts, simulated)
    assert starts == pytest.approx(simulated, abs=1.2) and simulated["5"] >= 2.4


def test_a_default_time_is_visible_and_a_required_one_is_asked_for(rota):
    rota.configure("queues:\n  - {name: main, default_time: 1h, max_time: 2h}\n"
                   "  - {name: strict, require_time: true}\n")
    assert rota.job(rota.submit("--", "true"))["time"] == 3600
    assert "--time" in rota("submit", "-q", "strict", "--", "true", status=1).stderr
    assert "2h" in rota("submit", "-t", "3h", "--", "true", status=1).stderr
    assert "did you mean 'strict'" in rota("submit", "-q", "strct", "--", "true", status=1).stderr


def test_a_queue_of_higher_priority_goes_first(rota):
    rota.configure("policy: firstfit\nqueues:\n  - {name: main}\n  - {name: urgent, priority: 9}\n")
    running(rota, "-c4")
    plain, urgent = (rota.submit("-c4", "-q", queue, "--", "true") for queue in ("main", "urgent"))
    counts = [(q["name"], q["running"], q["waiting"]) for q in rota.json("queues")]
    assert counts == [("main", 1, 1), ("urgent", 0, 1)]
    assert "main*" in rota("queues").stdout
    rota.open("go")
    rota("wait", "--all")
    assert rota.job(urgent)["started"] < rota.job(plain)["started"]


def test_quotas_hold_jobs_back_or_refuse_them_until_a_reload_lifts_them(rota):
    rota.configure("users: {'*': {max_running: 1, max_queued: 2}}\n")
    running(rota)
    second = rota.submit("--", "true")
    assert "quota" in causes(rota, second)
    assert "max_queued" in rota("submit", "--", "true", status=1).stderr
    rota.configure()
    rota("server", "reload")
    rota("wait", second)


def test_submit_rules_refuse_jobs_and_set_their_fields(rota):
    rota.configure("submit_rules:\n"
                   "  - {if: ncpus > 2 && walltime == 0, refuse: wide jobs need a limit}\n"
                   "  - {if: walltime == 0, set: {time: 10m}}\n")
    assert "wide jobs need a limit" in rota("submit", "-c3", "--", "true", status=1).stderr
    assert rota.job(rota.submit("--", "true"))["time"] == 600


def test_a_submit_hook_can_refuse_a_job_and_one_that_hangs_is_cut_short(rota):
    hook = rota.home / "hook"
    hook.write_text('#!/bin/sh\ncase $(cat) in\n*forbidden*) echo not that one >&2; exit 1;;\n'
                    '*stubborn*) exec sleep 600;;\nesac\n')
    hook.chmod(0o755)
    rota.configure(f"submit_hook: {{command: {hook}}}\n")
    rota("run", "--", "true")
    assert "not that one" in rota("submit", "-J", "forbidden", "--", "true", status=1).stderr
    rota.configure(f"submit_hook: {{command: {hook}, timeout: 100ms}}\n")
    rota("server", "reload")
    assert "hook" in rota("submit", "-J", "stubborn", "--", "true", status=1).stderr


def test_a_submit_hook_can_change_a_job_and_sees_edits_too(rota):
    hook = rota.home / "hook"
    hook.write_text('#!/bin/sh\ncase $(cat) in *\\"cpus\\":3*) exit 1;; esac\n'
                    'echo \'{"account": "vetted"}\'\n')
    hook.chmod(0o755)
    rota.configure(f"submit_hook: {hook}\n")
    job = rota.submit("--hold", "--", "true")
    assert rota.job(job)["account"] == "vetted"
    assert "hook refused" in rota("edit", job, "-c3", status=1).stderr
    batch = '{"command": ["true"]}\n{"command": ["true"], "cpus": 3}\n'
    assert ":2: " in rota("submit", "--from", "-", input=batch, status=1).stderr
    assert [job["cpus"] for job in rota.json("ls", "--all")] == [1]


def test_usage_is_kept_across_a_restart(rota):
    rota.configure("policy: fairshare\nshares: {lab: {shares: 3, members: {ann: 1}}}\n")
    rota("run", "-c4", "--", "sleep", "0.2")

    def usage():
        return {share["name"]: share["usage"] for share in rota.json("shares")}

    before = usage()
    assert before[rota.job(1)["user"]] >= 0.7 and before["ann"] == 0
    rota("server", "stop")
    assert usage() == pytest.approx(before, rel=0.01)
    assert "\n  ann " in rota("shares").stdout


def test_a_job_that_would_run_into_maintenance_is_told_the_window_and_a_limit_that_fits(rota):
    rota("reserve", "add", "upgrade", "--start", "+5d", "--duration", "4h")
    job = rota.submit("-t", "10d", "--", "true")
    assert "upgrade" in causes(rota, job)["reservation"]
    assert "4d23h" in rota("why", job).stdout
    rota("server", "stop")
    assert "maintenance" in rota("reserve").stdout
    rota("edit", job, "-t", "4d")
    rota("wait", job)
    rota("reserve", "delete", "upgrade")
    assert rota.json("reserve", "list") == []


def test_an_advance_reservation_keeps_room_for_its_users(rota):
    user = rota.job(rota.submit("--hold", "--", "true"))["user"]
    rota("reserve", "add", "class", "--duration", "1h", "--users", user, "--cpus", 3)
    outside = rota.submit("-c2", "-t1m", "--", "true")
    rota("run", "--reservation", "class", "-c3", "-t1m", "--", "true")
    assert "class" in causes(rota, outside)["reservation"]
    rota("reserve", "delete", "class")
    rota("wait", outside)


def test_a_window_over_the_hour_that_comes_twice_keeps_its_length_and_shows_offsets(rota):
    rota.env["TZ"] = "Europe/Berlin"
    last = datetime(datetime.now().year + 1, 10, 31, tzinfo=timezone.utc)
    day = (last - timedelta(days=last.isoweekday() % 7)).date()
    add = "reserve", "add", "--duration", "45m", "--start"
    assert "twice" in rota(*add, f"{day} 02:30", status=2).stderr
    table = rota(*add, f"{day} 02:30+02:00").stdout
    assert "02:30:00+02:00" in table and "02:15:00+01:00" in table
    [window] = rota.json("reserve")
    assert window["end"] - window["start"] == 45 * 60


def test_a_drain_or_window_that_would_break_a_promise_needs_force(rota):
    rota.configure("policy: easy\n")
    first = running(rota, "-c3", "-t1h")
    wide = rota.submit("-c4", "-t1h", "--", "true")
    window = "reserve", "add", "--start", "+90m", "--duration", "1h"
    for refused in window, ("drain", "local"), ("edit", first, "-t2h"):
        assert "--force" in rota(*refused, status=1).stderr
    rota("drain", "local", "--force", "--reason", "new disk")
    assert "promise" in rota.job(wide)["note"]
    rota.open("go")
    rota("wait", first)
    rota("server", "stop")
    assert "node_down" in causes(rota, wide)
    assert "new disk" in rota("nodes").stdout
    rota("resume", "local")
    rota("wait", wide)


def test_nodes_shows_what_is_in_use(rota):
    running(rota, "-c3", "-m1G")
    [node] = rota.json("nodes")
    assert (node["name"], node["used_cpus"], node["used_mem"]) == ("local", 3, 1 << 30)
    assert {"3/4", "1G/4G"} <= set(rota("nodes").stdout.split())


def test_with_no_settings_this_machine_is_the_one_node(rota):
    (rota.home / "rota.yaml").unlink()
    [node] = rota.json("nodes")
    assert 1 <= node["cpus"] <= os.cpu_count() and node["mem"] > 0


def test_a_hooks_deadline_counts_from_now(rota):
    hook = rota.home / "hook"
    hook.write_text('#!/bin/sh\necho \'{"deadline": "+2h"}\'\n')
    hook.chmod(0o755)
    rota.configure(f"submit_hook: {hook}\n")
    job = rota.job(rota.submit("--hold", "--", "true"))
    assert 7100 < job["deadline"] - job["submitted"] < 7300


def test_an_edit_does_not_apply_a_rule_on_top_of_itself(rota):
    rota.configure("submit_rules:\n- {set: {time: walltime * 2}}\n"
                   "- {if: ncpus > 1, set: {priority: job_priority - 10}}\n")
    job = rota.submit("--hold", "-t1m", "--", "true")
    for change, expected in [("-Jx", (120, 0)), ("-c2", (120, -10)), ("-c3", (120, -10)),
                             ("-t5m", (600, -10)), ("--priority=0", (600, -10))]:
        rota("edit", job, change)
        shown = rota.job(job)
        assert (shown["time"], shown["priority"]) == expected


def test_a_reservation_refuses_what_it_lacks_and_takes_its_elements_with_it(rota):
    rota.configure(nodes="nodes: [{name: local, cpus: 4, resources: {scratch: 2}}]\n")
    array = rota.submit("--hold", "-t1m", "--array", "1-3", "--", "true")
    rota("reserve", "add", "r", "--duration", "1h", "--users", rota.job(array)["user"], "--cpus", 2)
    assert "reservation 'r'" in rota("submit", "--reservation", "r", "--resource", "scratch=1",
                                     "-t1m", "--", "true", status=1).stderr
    rota("edit", f"{array}.2", "--reservation", "r")
    rota("reserve", "delete", "r")
    assert [job["id"] for job in rota.json("ls", "-x")] == [f"{array}.1", f"{array}.3"]
