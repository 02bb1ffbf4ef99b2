"""`rota run`, `logs` and `wait`: staying with a job until it ends."""

import os
import signal
import subprocess

import pytest
from conftest import PATIENCE, is_alive, until


def test_run_keeps_the_streams_apart_exits_as_the_job_did_and_leaves_no_file(rota):
    result = rota("run", "--shell", "echo out; echo err >&2; exit 7", status=7,
                  env={"TMPDIR": str(rota.work)})
    assert (result.stdout, result.stderr) == ("out\n", "err\n")
    assert list(rota.work.iterdir()) == []
    rota("run", "--shell", "kill -9 $$", status=137)


def test_run_keeps_the_order_of_streams_that_go_to_one_place(rota):
    result = rota("run", "--shell", "echo 1; echo 2 >&2; echo 3", stderr=subprocess.STDOUT)
    assert result.stdout == "1\n2\n3\n"


def test_run_keeps_a_named_output_and_shows_only_what_is_new_in_it(rota):
    (rota.work / "log").write_text("old\n")
    assert rota("run", "-o", "log", "--", "echo", "new").stdout == "new\n"
    assert (rota.work / "log").read_text() == "old\nnew\n"


def test_run_shows_the_output_of_every_element_of_an_array(rota):
    result = rota("run", "--array", "1-3", "--shell", "echo $ROTA_ARRAY_INDEX")
    assert sorted(result.stdout.split()) == ["1", "2", "3"]


def start_talking(rota, *command):
    """Starts a job that says `early`, and `late` once the gate `go` is open."""
    return rota.start(*command, "--shell", "echo early; " + rota.gated("go", "echo late")[-1])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interrupting_run_cancels_the_job(rota, number):
    rota.env["TMPDIR"] = str(rota.work)
    run = rota.start("run", "--shell", "echo early; sleep 600",
                     preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    assert run.stdout.readline() == "early\n"
    run.send_signal(number)
    run.communicate(timeout=PATIENCE)
    assert run.returncode == 128 + number
    assert rota.state(1) == "cancelled"
    assert list(rota.work.iterdir()) == []


def test_a_reader_that_leaves_ends_the_job_that_run_shows(rota):
    run = rota.start("run", "--shell", "while :; do echo more; sleep 0.01; done")
    assert run.stdout.readline() == "more\n"
    run.stdout.close()
    assert run.stderr.read() == ""
    assert run.wait(PATIENCE) == 128 + signal.SIGPIPE
    rota.await_state(1, "cancelled")


def test_run_says_why_it_is_kept_waiting(rota):
    run = rota.start("run", "--hold", "--", "echo", "at last")
    assert "job 1 is waiting" in run.stderr.readline()
    rota("release", 1)
    assert run.communicate(timeout=PATIENCE)[0] == "at last\n"


def stop_and_start(rota):
    rota("server", "stop")
    rota.open("go")
    rota("server", "start")


def crash(rota):
    pid = rota.daemon_pid()
    os.kill(pid, signal.SIGKILL)
    until(lambda: not is_alive(pid))
    rota.open("go")


@pytest.mark.parametrize("upset", [stop_and_start, crash])
def test_run_wait_and_logs_ride_out_a_restart_of_the_daemon(rota, upset):
    run = start_talking(rota, "run", "-o", "log")
    assert run.stdout.readline() == "early\n"
    wait, logs = rota.start("wait", 1), rota.start("logs", "-f", 1)
    assert logs.stdout.readline() == "early\n"
    upset(rota)
    assert [p.communicate(timeout=PATIENCE)[0] for p in (run, logs, wait)] == ["late\n"] * 2 + [""]
    assert [p.returncode for p in (run, logs, wait)] == [0, 0, 0]


def test_a_follower_does_not_undo_a_stop(rota):
    run = start_talking(rota, "run")
    assert run.stdout.readline() == "early\n"
    rota("server", "stop")
    assert "waiting until it is started" in run.stderr.readline()
    rota("server", "status", status=1)
    rota.open("go")
    rota("server", "start")
    assert run.communicate(timeout=PATIENCE)[0] == "late\n"


def test_logs_prints_what_there_is_and_can_follow_a_job_that_has_not_started(rota):
    job = rota.submit("--hold", "-e", "errors", "--shell", "echo out; echo err >&2")
    assert "not started" in rota("logs", job).stderr
    logs = rota.start("logs", "-f", job)
    rota("release", job)
    assert logs.communicate(timeout=PATIENCE) == ("out\n", "err\n")
    assert rota("logs", job).stdout == "out\n"
    (rota.work / "rota-1.out").unlink()
    assert "rota-1.out" in rota("logs", job, status=1).stderr


def test_logs_of_an_array_are_its_elements_in_turn(rota):
    job = rota.submit("--array", "1-5:2", "--shell", "echo $ROTA_ARRAY_INDEX")
    assert rota("logs", "-f", job).stdout == "1\n3\n5\n"
    assert rota("logs", f"{job}.3").stdout == "3\n"


def test_wait_succeeds_only_if_every_job_did(rota):
    good, bad = rota.submit("--", "true"), rota.submit("--shell", "exit 3")
    assert f"job {bad} failed: exit code 3" in rota("wait", good, bad, status=1).stderr
    rota("wait", good)
    assert rota.json("wait", bad, status=1)["unsuccessful"][0]["exit_code"] == 3
    assert "99" in rota("wait", 99, status=1).stderr
    rota("wait", status=2)
    rota("wait", "", status=2)


def test_waiting_for_all_gives_up_when_only_held_jobs_remain(rota):
    rota("wait", "--all")
    held = rota.submit("--hold", "--", "true")
    free = rota.submit("--", "true")
    assert "rota release" in rota("wait", "--all", status=1).stderr
    assert rota.state(free) == "succeeded"
    assert "time is up" in rota("wait", "--timeout", "50ms", held, status=1).stderr


def test_run_refuses_to_follow_a_file_for_each_element(rota):
    assert "%a" in rota("run", "--array", "1-2", "-o", "o.%a", "--", "true", status=1).stderr


def test_logs_of_an_array_that_has_not_begun_say_so_once(rota):
    array = rota.submit("--hold", "--array", "1-50", "--", "echo", "said")
    assert rota("logs", array).stderr.count("has not started") == 1
    rota("release", array)
    rota("wait", array)
    assert rota("logs", array).stdout == "said\n" * 50
