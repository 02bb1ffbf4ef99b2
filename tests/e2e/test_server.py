"""The personal daemon: starting by itself, stopping, reloading and backing up."""

import os
import sqlite3
from pathlib import Path

import pytest
from conftest import PATIENCE, children, is_alive, until


def daemons():
    return [pid for pid in children()
            if is_alive(pid) and Path(f"/proc/{pid}/comm").read_text() == "rotad\n"]


def test_many_first_uses_at_once_start_one_daemon(rota):
    firsts = [rota.start("submit", "--", "true") for _ in range(6)]
    assert sorted(p.communicate(timeout=PATIENCE) for p in firsts) == [
        (f"{job}\n", "") for job in range(1, 7)]
    until(lambda: daemons() == [rota.daemon_pid()], "one daemon to be left")


def test_the_daemon_and_runner_hold_nothing_of_their_first_user(rota):
    with open(rota.work / "held", "w") as held:
        status = rota.json("server", "start", pass_fds=[held.fileno()])
    for pid in status["pid"], status["runner_pid"]:
        links = [Path(f"/proc/{pid}/cwd"), *Path(f"/proc/{pid}/fd").iterdir()]
        assert not [link for link in links if os.path.realpath(link).startswith(str(rota.work))]
        assert os.getsid(pid) != os.getsid(0)


def test_bad_settings_are_reported_to_the_first_user(rota):
    rota.configure("polcy: easy\n")
    message = rota("ls", status=1).stderr
    assert "rota.yaml:3:1" in message and "did you mean 'policy'" in message


@pytest.mark.skipif(os.path.exists("/var/lib/rota"), reason="this machine has a system instance")
def test_without_rota_home_the_instance_is_under_the_xdg_folders(rota):
    del rota.env["ROTA_HOME"]
    rota.env["XDG_STATE_HOME"] = str(rota.root / "state")
    assert rota("run", "--", "echo", "hello").stdout == "hello\n"
    assert rota.json("server", "status")["folder"] == f"{rota.root}/state/rota/{os.uname()[1]}"


def test_a_system_instance_that_is_down_is_an_error_and_nothing_is_started(rota):
    (rota.home / "system").touch()
    assert "administrator" in rota("submit", "--", "true", status=1).stderr
    assert not daemons()


def test_starting_twice_is_harmless_and_stopping_leaves_jobs_running(rota):
    assert rota.json("server", "status", status=1) == {"pid": None}
    pid = rota.json("server", "start")["pid"]
    assert rota.json("server", "start")["pid"] == pid
    assert str(pid) in rota("server", "status").stdout
    job = rota.submit(*rota.gated("go", "exit 5"))
    rota.await_state(job, "running")
    rota("server", "stop")
    rota("server", "status", status=1)
    rota("server", "stop")
    assert rota.state(job) == "running"
    rota.open("go")
    assert rota.await_state(job, "failed")["exit_code"] == 5


def test_ids_are_never_reused_and_a_job_is_visible_at_once(rota):
    ids = []
    for _ in range(3):
        ids.append(rota.submit("--", "true"))
        assert rota.job(ids[-1])["id"] == ids[-1]
        rota("wait", ids[-1])
        rota("server", "stop")
    assert ids == ["1", "2", "3"]


def test_reload_takes_good_settings_and_keeps_the_old_ones_over_bad(rota):
    rota("server", "start")
    rota.configure("policy: fcfs\n")
    rota("server", "reload")
    rota.configure("policy: fastest\n")
    assert "rota.yaml:3:9" in rota("server", "reload", status=1).stderr
    assert rota.json("server", "status")["policy"] == "fcfs"


def test_a_backup_made_while_jobs_run_is_private_whole_and_replaces_nothing(rota):
    rota.await_state(rota.submit(*rota.gated("go")), "running")
    rota("backup", "copy.db")
    assert (rota.work / "copy.db").stat().st_mode & 0o077 == 0
    assert "--force" in rota("backup", "copy.db", status=1).stderr
    rota("backup", "--force", "copy.db")
    copy = sqlite3.connect(rota.work / "copy.db")
    assert copy.execute("pragma integrity_check").fetchall() == [("ok",)]
    assert copy.execute("select count(*) from jobs").fetchall() == [(1,)]
    copy.close()


def test_a_backup_is_private_even_in_place_of_a_file_that_was_not(rota):
    copy = rota.work / "copy.db"
    copy.touch(0o644)
    rota("backup", "--force", copy)
    assert copy.stat().st_mode & 0o777 == 0o600
