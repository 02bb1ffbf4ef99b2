"""What outlasts a crash, a full disk, a damaged database, a change of the clock, and time."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from conftest import is_alive, kill, read_when_written, until


@pytest.mark.usefixtures("either_store")
def test_promises_usage_and_running_jobs_outlast_a_crash(rota):
    rota.configure("policy: fairshare\n")
    rota("run", "-c4", "--", "sleep", "0.2")
    first = rota.await_state(rota.submit("-c3", "-t1h", *rota.gated("go", "exit 9")), "running")
    wide = rota.submit("-c4", "-t1h", "--", "true")
    long = rota.submit("-t1d", "--", "true")
    promise, [share] = rota.job(wide)["promised_start"], rota.json("shares")
    kill(rota.daemon_pid())

    assert rota.job(wide)["promised_start"] == promise and rota.job(wide)["note"] is None
    assert rota.json("shares")[0]["usage"] >= 0.99 * share["usage"] > 0.7
    assert rota.job(first["id"])["started"] == first["started"]
    assert rota.json("nodes")[0]["used_cpus"] == 3 and rota.state(long) == "queued"
    rota.open("go")
    rota("wait", wide, long)
    assert rota.job(first["id"])["exit_code"] == 9


def test_a_job_that_ends_with_no_daemon_is_timed_and_charged_to_its_real_end(rota):
    rota.configure("policy: fairshare\n")
    job = rota.submit("--on-end", "echo $ROTA_EXIT_CODE >> ended",
                      *rota.gated("go", "echo $$ > pid; exit 5"))
    rota.await_state(job, "running")
    kill(rota.daemon_pid())
    rota.open("go")
    pid = int(read_when_written(rota.work / "pid"))
    until(lambda: not Path(f"/proc/{pid}").exists())
    time.sleep(1)
    restarted = time.time()
    ended = rota.await_state(job, "failed")
    assert ended["exit_code"] == 5 and ended["ended"] < restarted
    usage = rota.json("shares")[0]["usage"]
    assert usage == pytest.approx(ended["ended"] - ended["started"], abs=0.5)
    assert read_when_written(rota.work / "ended") == "5\n"


@pytest.mark.usefixtures("either_store")
def test_what_was_done_to_the_elements_of_an_array_outlasts_a_crash(rota):
    job = rota.submit("--array", "1-6%1", "--shell",
                      "[ $ROTA_ARRAY_INDEX = 1 ] || { " + rota.gated("go")[-1] + "; }")
    rota.await_state(f"{job}.2", "running")
    rota("hold", f"{job}.3")
    rota("cancel", f"{job}.4")
    rota("edit", f"{job}.5", "-c2")

    def elements():
        return [(row["state"], row["cpus"]) for row in rota.json("ls", "--expand", job)]

    expected = [("succeeded", 1), ("running", 1), ("held", 1), ("cancelled", 1), ("queued", 2),
                ("queued", 1)]
    assert elements() == expected
    kill(rota.daemon_pid())
    assert elements() == expected
    rota.open("go")
    rota("release", job)
    rota("wait", job, status=1)
    assert rota.job(job)["counts"] == {"succeeded": 5, "cancelled": 1}


def test_an_array_that_is_being_cancelled_stays_cancelled_through_a_crash(rota):
    job = rota.submit("--array", "1-1000%1", "--shell",
                      "trap '' TERM; echo > ready; " + rota.gated("go")[-1])
    read_when_written(rota.work / "ready")
    rota("cancel", job)
    kill(rota.daemon_pid())
    rota("server", "start")
    rota.open("go")
    assert rota.await_state(job, "cancelled")["counts"] == {"cancelled": 1000}
    rota("rerun", f"{job}.7")
    rota("wait", job, status=1)
    assert rota.job(job)["counts"] == {"succeeded": 1, "cancelled": 999}


def test_a_job_that_is_lost_with_its_runner_is_gone_and_can_be_retried(rota):
    job = rota.submit("--retries", 1, "--retry-on", "lost", "--shell",
                      "[ $ROTA_ATTEMPT = 2 ] || { echo $$ > pid; exec sleep 600; }")
    pid = int(read_when_written(rota.work / "pid"))
    kill(rota.json("server", "status")["runner_pid"])
    rota("wait", job)
    assert [attempt["state"] for attempt in rota.job(job)["attempts"]] == ["lost", "succeeded"]
    assert not is_alive(pid)


@pytest.mark.usefixtures("either_store")
def test_a_submission_whose_reply_was_never_read_is_not_made_twice(rota):
    rota("server", "start")
    with rota.connect() as daemon:
        daemon.stream.write(b'{"jsonrpc": "2.0", "id": 1, "method": "submit", "params": {"jobs": '
                            b'[{"command": ["true"], "directory": "/", "hold": true, '
                            b'"key": "k"}]}}\n')
    until(lambda: rota.json("ls"))
    kill(rota.daemon_pid())
    assert rota.submit("--key", "k", "--", "true") == "1"
    assert len(rota.json("ls", "--all")) == 1


# ---- The disk ----


@pytest.fixture
def small_disk(rota):
    """The state is on a disk of 4M, which only the daemon sees. Gives a function that starts it."""
    (rota.home / "state").mkdir(mode=0o700)
    script = ('mount -t tmpfs -o size=4m,mode=700 small "$ROTA_HOME/state" || exit; echo; '
              "while read -r _; do rotad --detach; echo $?; done")
    private = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    with subprocess.Popen([*private, "sh", "-c", script], env=rota.env, text=True, bufsize=1,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline() or os.getuid():
            pytest.skip("it takes root to mount a small disk")

        def start():
            holder.stdin.write("\n")
            assert holder.stdout.readline() == "0\n"
            return Path(f"/proc/{holder.pid}/root{rota.home}/state")

        yield start


def test_a_full_disk_refuses_jobs_clearly_harms_nothing_and_is_got_over(rota, small_disk):
    state = small_disk()
    first = rota.await_state(rota.submit("-c4", *rota.gated("go", "exit 3")), "running")["id"]
    accepted = [rota.submit("--shell", "echo $ROTA_JOB_ID >> ran")]
    with open(state / "ballast", "wb", buffering=0) as ballast, pytest.raises(OSError):
        while True:
            ballast.write(bytes(4096))

    for _ in range(3):
        refusal = rota("submit", "--key", "k", "--shell", "echo refused >> ran", status=1)
        assert "disk is full" in refusal.stderr and "nothing was submitted" in refusal.stderr
    assert "disk is full" in rota("server", "status").stderr
    rota.open("go")
    assert rota.await_state(first, "failed")["exit_code"] == 3
    assert [job["id"] for job in rota.json("ls")] == accepted
    assert "disk" in rota("why", accepted[0]).stdout and not (rota.work / "ran").exists()

    (state / "ballast").unlink()
    accepted.append(rota.submit("--key", "k", "--shell", "echo $ROTA_JOB_ID >> ran"))
    rota("wait", *accepted)
    kill(rota.daemon_pid())
    small_disk()
    assert rota.json("server", "status")["warnings"] == []
    assert [job["id"] for job in rota.json("ls", "--all")] == [first, *accepted]
    assert sorted((rota.work / "ran").read_text().split()) == sorted(accepted)


def zero(path, start, length):
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(bytes(length))


def test_zeros_in_the_database_cost_only_the_jobs_there_and_these_are_named(rota):
    ids = rota.submit_all([{"command": ["true"], "name": f"n{i}"} for i in range(600)], "--hold")
    rota("server", "stop")
    database = rota.home / "state/rota.db"
    zero(database, database.read_bytes().rindex(b"n590root") - 100, 300)
    damaged = database.read_bytes()

    [warning] = rota.json("server", "start")["warnings"]
    kept = {job["id"] for job in rota.json("ls")}
    assert "591" not in kept and len(kept) > 500
    named = set()
    for span in warning.rpartition("lost: ")[2].split(", "):
        named |= {str(id) for id in range(int(span.split("-")[0]), int(span.split("-")[-1]) + 1)}
    assert named == set(ids) - kept
    assert (rota.home / "state/rota.db.damaged-1").read_bytes() == damaged
    assert "rota.db.damaged-1" in warning
    assert rota.submit("--", "true") == "601"
    rota("release", 1)
    rota("wait", 1, 601)


def test_a_damaged_end_of_the_log_reuses_no_id_and_repeats_no_job(rota):
    job = rota.submit("--hold", "--shell", "echo ran >> ran")
    log = rota.home / "state/rota.db-wal"
    rota("drain", "local")
    rota("release", job)
    sound = log.stat().st_size
    rota("resume", "local")
    rota("wait", job, rota.submit("--", "true"))
    kill(rota.daemon_pid())
    zero(log, sound + 100, 8192)

    assert "lost: 2" in rota("server", "start").stderr
    assert rota.state(job) == "held" and "may have run" in rota.job(job)["note"]
    rota("resume", "local")
    assert rota.submit("--", "true") == "3"
    rota("wait", 3)
    assert (rota.work / "ran").read_text() == "ran\n"


def test_a_backup_can_be_put_back_and_no_id_is_reused(rota):
    kept = rota.submit("--hold", "--", "echo", "kept")
    rota("backup", "copy.db")
    rota("run", "--", "true")
    rota("server", "stop")
    shutil.copy(rota.work / "copy.db", rota.home / "state/rota.db")
    assert "lost: 2" in rota("server", "start").stderr
    rota("release", kept)
    assert rota("logs", "-f", kept).stdout == "kept\n"
    assert rota.submit("--", "true") == "3"
    assert list((rota.home / "outbox").iterdir()) == []


def test_a_database_from_a_newer_rota_is_left_alone(rota):
    rota("run", "--", "true")
    rota("server", "stop")
    database = sqlite3.connect(rota.home / "state/rota.db")
    database.execute("pragma user_version = 99")
    database.close()
    before = (rota.home / "state/rota.db").read_bytes()
    assert "newer rota" in rota("ls", status=1).stderr
    assert (rota.home / "state/rota.db").read_bytes() == before


def rows(rota, table):
    rota("backup", "--force", "copy.db")
    database = sqlite3.connect(rota.work / "copy.db")
    [(count,)] = database.execute(f"select count(*) from {table}")
    database.close()
    return count


def test_equal_scripts_and_environments_are_stored_once(rota):
    (rota.work / "job.sh").write_text("#!/bin/sh\n")
    for _ in range(3):
        rota.submit("--hold", "job.sh")
    assert (rows(rota, "requests"), rows(rota, "texts")) == (3, 2)


@pytest.mark.usefixtures("either_store")
def test_old_jobs_are_cleared_away_but_their_outcomes_still_count(rota):
    rota.configure("keep_history: {count: 2}\n")
    rota("run", "--", "true", env={"ONLY_HERE": "1"})
    rota("run", "--", "false", status=1)
    waiting = rota.submit("--hold", "--after", 1, "--", "true")
    rota("wait", *rota.submit_all([{"command": ["true"]}] * 30, "-o", "/dev/null"))
    until(lambda: len(rota.json("history")) == 2)
    assert (rows(rota, "jobs"), rows(rota, "attempts"), rows(rota, "texts")) == (3, 2, 1)
    rota("server", "stop")

    assert "cleared away" in rota("show", 1, status=1).stderr
    rota("wait", 1)
    rota("release", waiting)
    children = [rota.submit("--after", parent, "--", "true") for parent in (1, 2)]
    reply = rota.json("wait", waiting, *children, status=1)
    assert [(job["id"], job["state"]) for job in reply["unsuccessful"]] == [
        (children[1], "skipped")]
    assert "no job 99" in rota("submit", "--after", 99, "--", "true", status=1).stderr


# ---- The machine ----


@pytest.mark.parametrize("step", [7200, -7200])
def test_setting_the_clock_moves_no_limit_promise_or_timeout(rota, step):
    rota.configure("policy: easy\n")
    rota.env |= rota.preloading("settable_clock") | {"CLOCK_STEP_FILE": str(rota.root / "step")}
    first = rota.await_state(rota.submit("-c2", "-t1h", *rota.gated("go")), "running")["id"]
    wide = rota.submit("-c4", "-t1h", "--", "true")
    brief = rota.submit("-t1s", "--", "sleep", 600)
    promise = rota.job(wide)["promised_start"]
    waiter = rota.start("wait", "--timeout", "30m", wide)
    (rota.root / "new").write_text(str(step))
    (rota.root / "new").rename(rota.root / "step")

    ended = rota.await_state(brief, "timed_out")
    assert 0.9 < ended["ended"] - ended["started"] < 600
    rota("run", "-t1m", "--begin", "+100ms", "--", "true")
    assert rota.state(first) == "running" and rota.job(wide)["note"] is None
    assert rota.job(wide)["promised_start"] == pytest.approx(promise + step, abs=1)
    rota.open("go")
    assert waiter.communicate() == ("", "") and waiter.returncode == 0


def test_a_node_on_which_launches_fail_is_taken_out_of_use_and_swallows_no_job(rota):
    runner = rota.json("server", "start")["runner_pid"]
    limits = resource.prlimit(runner, resource.RLIMIT_NOFILE)
    resource.prlimit(runner, resource.RLIMIT_NOFILE, (1, limits[1]))
    ids = rota.submit_all([{"command": ["true"]}] * 20)
    until(lambda: [(node["state"], node["jobs"]) for node in rota.json("nodes")] == [("down", 0)])
    assert "Too many open files" in rota.json("nodes")[0]["reason"]
    assert {(job["state"], job["cause"]) for job in rota.json("ls")} == {("queued", "node_down")}
    assert "launches keep failing" in rota("submit", "--", "true").stderr

    resource.prlimit(runner, resource.RLIMIT_NOFILE, limits)
    rota("resume", "local")
    rota("wait", *ids)
    assert {len(job["attempts"]) for job in rota.json("ls", *ids)} == {1}


def test_a_process_that_will_not_die_is_named_and_its_room_withheld_until_it_has(rota):
    rota.configure("kill_grace: 0s\n")
    subprocess.run([rota.bin / "rota-runner", "--personal", "--cgroups", "v1", rota.home],
                   env=rota.env, check=True)
    if "kill (cgroup v1)" not in rota.json("nodes")[0]["enforces"]:
        pytest.skip("no version 1 freezer is writable")
    job = rota.submit("-c4", "--shell", "sleep 600 & echo $! > pid; wait")
    pid = int(read_when_written(rota.work / "pid"))
    [group] = [line.split(":")[2] for line in Path(f"/proc/{pid}/cgroup").read_text().split()
               if ":freezer:" in line]
    assert "/keeper-" in group
    ice = Path(f"/sys/fs/cgroup/freezer{group}/ice")
    ice.mkdir()
    (ice / "cgroup.procs").write_text(str(pid))
    (ice / "freezer.state").write_text("FROZEN")
    try:
        until(lambda: (ice / "freezer.state").read_text() == "FROZEN\n")
        successor = rota.submit("--", "true")
        rota("cancel", job)
        assert until(lambda: rota.json("nodes")[0]["stuck"]) == [{"job": job, "pid": pid}]
        assert f"process {pid} (sleep) on node local" in rota.job(job)["note"]
        assert rota.state(successor) == "queued"
    finally:
        (ice / "freezer.state").write_text("THAWED")
    rota("wait", successor)
    assert rota.state(job) == "cancelled" and rota.json("nodes")[0]["stuck"] == []


def test_sighup_reloads_and_sigterm_stops(rota):
    pid = rota.json("server", "start")["pid"]
    rota.configure("policy: fcfs\n")
    os.kill(pid, signal.SIGHUP)
    until(lambda: rota.json("server", "status")["policy"] == "fcfs")
    os.kill(pid, signal.SIGTERM)
    assert os.waitpid(pid, 0) == (pid, 0)
    assert not (rota.home / "rota.sock").exists()


def test_deleting_the_folder_ends_the_daemon_the_runner_and_the_jobs(rota):
    rota.submit("--shell", "echo $$ > pid; exec sleep 600")
    job = int(read_when_written(rota.work / "pid"))
    status = rota.json("server", "status")
    shutil.rmtree(rota.home)
    until(lambda: not any(map(is_alive, [job, status["pid"], status["runner_pid"]])))
