"""The state on PostgreSQL, and several controllers."""

import os
import signal
import time

import pytest

from conftest import kill, until


def status(controller):
    return controller.json("server", "status")


@pytest.fixture
def pair(postgres, cluster):
    """A leader and a standby, with two nodes and the login node `head`."""
    leader = cluster.start(2, "login: [head]", "policy: easy\n")
    standby = cluster.start_controller("second")
    until(lambda: "standby" in standby("server", "status", "--json", status=None).stdout)
    return leader, standby, cluster.start_login("head")


def await_lead(controller):
    until(lambda: "policy" in controller("server", "status", "--json", status=None).stdout,
          "a controller to lead")


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_standby_takes_over_with_every_job_and_promise(pair, fate):
    leader, standby, head = pair
    running = head.submit("-c2", "-t1h", *head.gated("gate", "exit 3"))
    wide = head.submit("-N2", "-c2", "-t1h", "--", "true")
    head.await_state(running, "running")
    promised = head.job(wide)["promised_start"]
    assert "standing by" in standby("submit", "--", "true", status=1).stderr

    old = status(leader)["pid"]
    began = time.monotonic()
    os.kill(old, fate)
    await_lead(standby)
    print(f"the standby served after {time.monotonic() - began:.2f} s")
    assert standby.state(running) == "running"
    assert standby.job(wide)["promised_start"] == pytest.approx(promised, abs=0.0025)
    later = standby.submit("--", "true")
    assert int(later) == int(wide) + 1

    if fate == signal.SIGSTOP:  # it wakes up believing that it leads
        os.kill(old, signal.SIGCONT)
        assert leader("submit", "--", "true", status=1).stdout == ""
        until(lambda: "standby" in leader("server", "status", "--json", status=None).stdout)
    head.open("gate")
    standby("wait", wide, later)
    jobs = head.json("ls", "--all")
    assert [(job["exit_code"], len(job["attempts"])) for job in jobs] == [(3, 1), (0, 1), (0, 1)]
    standby("server", "stop")
    if fate == signal.SIGSTOP:
        await_lead(leader)


def test_a_controller_rides_out_a_crash_of_postgresql(rota, postgres):
    job = rota.submit(*rota.gated("gate", "exit 3"))
    rota.await_state(job, "running")
    waiter = rota.start("wait", job)
    postgres.crash()
    until(lambda: "cannot use PostgreSQL" in rota("ls", status=None).stderr)
    rota.open("gate")
    postgres.start()
    assert waiter.wait() == 1
    assert rota.job(job)["exit_code"] == 3


def test_a_queue_moves_from_sqlite_and_back_by_a_backup(rota, postgres):
    store, rota.store = rota.store, ""
    rota.configure()
    rota.submit_all([{"command": ["true"], "key": "k"}, {"command": ["false"], "array": "1-3"}])
    rota("wait", 1, 2, status=1)
    running = rota.submit(*rota.gated("gate"))
    child = rota.submit("--after", running, "--shell", "echo $WORD", env={"WORD": "a\udcffb"})
    rota.await_state(running, "running")

    def jobs():
        return [(job["id"], job["state"], job["exit_code"], len(job["attempts"]))
                for job in rota.json("ls", "--all", "--expand")]
    before = jobs()
    rota("server", "stop")
    rota.store = store
    rota.configure()
    state = rota.home / "state"
    assert jobs() == before and not (state / "rota.db").exists()
    assert rota.submit("--key", "k", "--", "true") == "1"
    rota.open("gate")
    rota("wait", child)
    assert rota("logs", child).stdout == "a\udcffb\n"

    after = jobs()
    rota("backup", "copy.db")
    kill(rota.daemon_pid())
    (rota.work / "copy.db").rename(state / "rota.db")
    assert "holds a queue, and so does" in rota("ls", status=1).stderr
    rota.store = ""
    rota.configure()
    assert jobs() == after and status(rota)["warnings"] == []


def test_controllers_cannot_share_the_local_node(rota, postgres):
    rota("server", "start")
    rota("server", "stop")
    other = rota.root / "other"
    other.mkdir()
    (other / "rota.yaml").write_text((rota.home / "rota.yaml").read_text())
    assert "run agents" in rota("ls", env={"ROTA_HOME": str(other)}, status=1).stderr
    (other / "runner").rename(rota.root / "gone")
