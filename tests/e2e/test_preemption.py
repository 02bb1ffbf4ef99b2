"""Jobs that make way for others, and what matchmaking and the other orders read of live jobs."""

import os
import subprocess
import time

import pytest
from conftest import kill, read_when_written, until

URGENT = "-q", "urgent"


def configure(rota, terms, cpus=4):
    rota.configure(f"policy: easy\nqueues:\n  - {{name: main, {terms}}}\n"
                   "  - {name: urgent, priority: 9, preempt: [queue]}\n",
                   nodes=f"nodes: [{{name: local, cpus: {cpus}}}]\n")


@pytest.mark.parametrize("crashes", [False, True])
def test_a_preempted_job_can_save_its_work_and_runs_again_after_its_preemptor(rota, crashes):
    configure(rota, "preempt_notice: 1m")
    save = "echo > told; " + rota.gated("saved")[-1]
    victim = rota.submit("-c4", "--shell", f"[ $ROTA_ATTEMPT = 2 ] && exit; save() {{ {save}; }}; "
                         "trap 'save; exit' TERM; echo > ready; sleep 600 & wait")
    read_when_written(rota.work / "ready")
    urgent = rota.submit(*URGENT, "-c4", "--", "true")
    read_when_written(rota.work / "told")
    promise = rota.job(urgent)["promised_start"]
    if crashes:
        kill(rota.daemon_pid())
    waiting = rota.job(urgent)
    assert (waiting["state"], waiting["promised_start"], waiting["note"]) == (
        "queued", promise, None)
    rota.open("saved")
    rota("wait", victim, urgent)
    first, second = rota.job(victim)["attempts"]
    assert first["note"] == f"it was preempted for job {urgent}"
    assert first["ended"] <= rota.job(urgent)["started"] <= second["started"]


def test_a_victim_that_will_not_go_is_killed_after_its_notice_and_may_be_cancelled(rota):
    configure(rota, "preempt_notice: 100ms, when_preempted: cancel")
    victim = rota.submit("-c4", "--shell", "trap '' TERM; echo > ready; sleep 600")
    read_when_written(rota.work / "ready")
    rota("run", *URGENT, "--", "true")
    job = rota.job(victim)
    assert (job["state"], job["exit_code"]) == ("cancelled", 137) and "preempted" in job["note"]


@pytest.mark.parametrize("cgroups", ["any", "v1", "none"])
def test_a_suspended_job_stands_still_lends_its_cpus_and_resumes_after_a_crash(rota, cgroups):
    cpus = len(os.sched_getaffinity(0))
    configure(rota, "when_preempted: suspend", cpus)
    subprocess.run([rota.bin / "rota-runner", "--personal", "--cgroups", cgroups, rota.home],
                   env=rota.env, check=True)
    ticks = rota.work / "ticks"
    victim = rota.submit("-c", cpus, "-t1h", "--shell",
                         "until [ -e done ]; do echo >> ticks; sleep 0.01; done")
    read_when_written(ticks)
    urgent = rota.submit(*URGENT, "-t1h", "--shell", "nproc; " + rota.gated("go")[-1])
    rota.await_state(urgent, "running")

    def stands_still():
        before = ticks.stat().st_size
        time.sleep(0.2)
        return ticks.stat().st_size == before

    until(stands_still)
    assert read_when_written(rota.work / f"rota-{urgent}.out") == "1\n"
    kill(rota.daemon_pid())
    job = rota.job(victim)
    assert (job["state"], job["suspended"]) == ("running", True) and urgent in job["note"]
    assert stands_still()
    rota.open("go")
    until(lambda: not stands_still())
    rota.open("done")
    rota("wait", victim)
    assert len(rota.job(victim)["attempts"]) == 1 and rota.job(victim)["note"] is None


def test_a_suspended_jobs_limit_waits_and_it_can_be_cancelled(rota):
    configure(rota, "when_preempted: suspend")
    victim = rota.await_state(rota.submit("-c4", "-t2s", "--", "sleep", 600), "running")["id"]
    rota.await_state(rota.submit(*URGENT, "-t1h", *rota.gated("go")), "running")
    if not rota.job(victim)["suspended"]:
        pytest.skip("the machine is too busy to suspend a job within its limit")
    time.sleep(2.3)
    assert rota.state(victim) == "running"
    rota("cancel", victim)
    assert rota.await_state(victim, "cancelled")["exit_code"] == 143


def test_a_job_that_reports_progress_gets_an_estimated_end_from_it(rota):
    job = rota.submit("-t1d", "--array", "3", "--shell",
                      "sleep 0.1; rota progress 50% && echo > told; " + rota.gated("go")[-1])
    read_when_written(rota.work / "told")
    element = rota.job(f"{job}.3")
    assert 0.1 < element["estimated_end"] - element["started"] < 3600
    assert "ROTA_JOB_ID" in rota("progress", 0.5, status=2).stderr
    rota("progress", 2, env={"ROTA_JOB_ID": job}, status=2)


def test_what_matchmaking_reads_is_shown_and_kept_across_a_restart(rota):
    rota.configure("policy: matchmaker\n")
    assert "Arch" in rota.json("nodes")[0]["attrs"]
    options = ["--require", 'TARGET.OpSys == "LINUX" && Size > 2', "--rank", "TARGET.Memory",
               "--attr", "Size=3", "--attr", "Team=red"]
    job = rota.submit("--hold", *options, "--array", "1-2", "--holds", "1G", "--", "true")
    rota("server", "stop")
    shown = rota("show", job).stdout
    assert all(part in shown for part in ["OpSys", "--rank", "--attr Size=3", "--holds 1G"])
    rota("release", job)
    rota("wait", job)
    rota("submit", "--require", 'TARGET.Arch == "VAX"', "--", "true", status=1)
    assert rota.json("shares")[0]["priority"] > 0


def test_a_deadline_that_cannot_be_counted_on_is_warned_of(rota):
    rota.configure("policy: deadline\n")
    rota.await_state(rota.submit("-c4", "-t1h", *rota.gated("go")), "running")
    assert rota("submit", "-t10m", "--deadline", "+2h", "--", "true").stderr == ""
    late = rota("submit", "-t10m", "--deadline", "+30m", "--", "true")
    assert "may miss its deadline" in late.stderr
    assert rota.job(late.stdout.strip())["deadline"] == pytest.approx(time.time() + 1800, abs=120)


def test_queues_that_share_by_weight_show_their_tree_and_their_shares(rota):
    rota.configure("policy: drf\nqueues:\n  - {name: lab, weight: 3, queues: [{name: a}]}\n"
                   "  - {name: rest}\n")
    rota.await_state(rota.submit("-c2", *rota.gated("go")), "running")
    queues = {queue["name"]: queue for queue in rota.json("queues")}
    assert (queues["lab.a"]["parent"], queues["lab.a"]["default"]) == ("lab", True)
    assert (queues["lab"]["held"]["cpus"], queues["lab"]["steady_share"]["cpus"]) == (2, 3)
    assert rota.json("server", "status")["running"] == 1
    assert "FAIR SHARE" in rota("queues").stdout
