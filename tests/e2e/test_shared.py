"""A system instance with real users: accounts that every Debian system has play the parts."""

import grp
import os
import pwd
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PATIENCE, read_when_written, until

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be several users")

SERVICE, ANN, BOB, ADMIN = "daemon", "games", "man", "lp"
SETTINGS = "admin_group: backup\n"


def identity(name):
    account = pwd.getpwnam(name)
    return dict(user=account.pw_uid, group=account.pw_gid,
                extra_groups=[grp.getgrnam("backup").gr_gid] if name == ADMIN else [])


def open_to_all(rota):
    """The build may be in a folder that other users cannot enter."""
    rota.root.chmod(0o755)
    rota.work.chmod(0o1777)
    (rota.root / "bin").mkdir()
    for program in "rota", "rotad", "rota-compat", "rota-runner":
        shutil.copy(rota.bin / program, rota.root / "bin")
    rota.bin = rota.root / "bin"
    rota.env["PATH"] = f"{rota.bin}:/usr/bin:/bin"


class Machine:
    def __init__(self, rota):
        self.rota = rota
        self.start_runner()
        subprocess.run([rota.bin / "rotad", "--system", "--detach"], env=rota.env, check=True,
                       **identity(SERVICE))

    def start_runner(self):
        self.runner = subprocess.Popen(
            [self.rota.bin / "rota-runner", "--daemon-user", SERVICE, self.rota.home],
            env=self.rota.env)

    def stop_runner(self):
        self.runner.terminate()
        assert self.runner.wait(PATIENCE) == 0


@pytest.fixture
def machine(rota):
    open_to_all(rota)
    shutil.chown(rota.home, SERVICE)
    rota.configure(SETTINGS)
    machine = Machine(rota)
    yield machine
    rota.shut_down()
    machine.stop_runner()


@pytest.fixture
def ann():
    return identity(ANN)


@pytest.fixture
def bob():
    return identity(BOB)


def can_read(path, who):
    return subprocess.run(["cat", path], capture_output=True, **who).returncode == 0


def test_a_job_runs_as_its_submitter_and_only_the_runner_is_root(rota, machine, ann):
    result = rota("run", "--shell", "id -un; id -Gn", env={"USER": BOB, "LOGNAME": BOB}, **ann)
    assert result.stdout.split() == [ANN, grp.getgrgid(ann["group"]).gr_name]
    assert rota.job(1)["user"] == ANN
    status = rota.json("server", "status")
    assert status["system"] and Path(f"/proc/{status['pid']}").owner() == SERVICE
    assert "user" in rota("submit", "--from", "-", input='{"command": ["id"], "user": "man"}',
                          status=1, **ann).stderr


def test_no_job_runs_as_root_unless_the_settings_allow_it(rota, machine):
    assert "allow_root" in rota("submit", "--", "true", status=1).stderr
    rota.configure(SETTINGS + "allow_root: true\n")
    rota("server", "reload")
    assert rota("run", "--", "id", "-u").stdout == "0\n"


def test_memory_is_in_proportion_to_cpus_unless_it_is_asked_for(rota, machine, ann):
    assert rota.job(rota.submit("--hold", "-c2", "--", "true", **ann))["mem"] == 2 << 30


def test_only_its_owner_and_administrators_change_a_job(rota, machine, ann, bob):
    held = rota.submit("--hold", "--", "true", **ann)
    ended = rota.submit("--", "true", **ann)
    rota("wait", ended, **bob)
    before = rota.json("ls", "--all")
    for attempt in (("cancel", held), ("hold", held), ("release", held), ("rerun", ended),
                    ("edit", held, "-c2")):
        assert "not yours" in rota(*attempt, status=1, **bob).stderr
    assert "not yours" in rota("progress", 1, env={"ROTA_JOB_ID": held}, status=1, **bob).stderr
    rota("cancel", "--all", **bob)
    rota("wait", "--all", **bob)
    assert rota.json("ls", "--all") == before
    rota("edit", held, "-c2", **ann)
    rota("cancel", held, **identity(ADMIN))


def test_only_its_owner_and_administrators_see_what_a_job_runs(rota, machine, ann, bob):
    script = rota.work / "job.sh"
    script.write_text("#!/bin/sh\necho secret $0 > where; " + rota.gated("go")[-1] + "\n")
    job = rota.submit("-o", "secret.log", "job.sh", "secret", env={"TOKEN": "secret"}, **ann)
    failed = rota.submit("-J", "plain", "--", "/secret/program", **ann)
    copy = read_when_written(rota.work / "where").split()[1]
    rota("wait", failed, status=1)

    for view in (("show", "--json", "--environment", job), ("show", "--json", failed),
                 ("ls", "--json", "--all"), ("history", "--json"), ("why", "--json", failed),
                 ("wait", "--json", failed)):
        result = rota(*view, status=None, **bob)
        assert ANN in result.stdout or view[0] == "why"
        assert "secret" not in result.stdout + result.stderr
    qstat = rota.bin / "rota-compat"
    for who, sees in (ann, True), (bob, False):
        listed = subprocess.run(["qstat", "-f"], executable=qstat, env=rota.env, text=True,
                                capture_output=True, check=True, **who).stdout
        assert "job.sh" in listed and ("secret.log" in listed) == sees
    rota("show", "--script", job, status=1, **bob)
    assert "not yours" in rota("logs", job, status=1, **bob).stderr
    assert can_read(copy, ann) and not can_read(copy, bob)
    assert not can_read(rota.home / "state/rota.db", bob)
    for who in ann, identity(ADMIN):
        shown = rota.json("show", "--environment", job, **who)
        assert "TOKEN=secret" in shown["request"]["environment"] and "secret" in shown["script"]


def test_the_output_is_its_owners_and_private_whatever_the_umask(rota, machine, ann, bob):
    rota("wait", rota.submit("--shell", "echo secret; touch made", umask=0o022, **ann))
    output = rota.work / "rota-1.out"
    assert output.owner() == ANN and not can_read(output, bob)
    assert rota("logs", 1, **ann).stdout == "secret\n"
    assert can_read(rota.work / "made", bob)


@pytest.mark.parametrize("option", ["-o", "-e"])
def test_an_output_that_links_to_somebody_elses_file_is_not_written(rota, machine, ann, option):
    folder = rota.root / "theirs"
    folder.mkdir()
    (folder / "existing").write_text("untouched\n")
    for target in "existing", "new":
        link = rota.work / f"link-to-{target}"
        subprocess.run(["ln", "-s", folder / target, link], check=True, **ann)
        job = rota.submit(option, link, "--shell", "echo x; echo x >&2", **ann)
        rota("wait", job, status=1)
        assert "Permission denied" in rota.job(job)["note"]
    rota("run", option, folder / "deep/log", "--", "true", status=1, **ann)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [
        ("existing", "untouched\n")]


def test_the_cluster_and_the_daemon_are_for_administrators(rota, machine, ann):
    commands = [("drain", "local"), ("resume", "local"),
                ("reserve", "add", "w", "--start", "+1d", "--duration", "1h"),
                ("reserve", "delete", "w"), ("server", "reload"), ("backup", "copy.db")]
    for command in *commands, ("server", "stop"):
        assert "administrator" in rota(*command, status=1, **ann).stderr
    for command in commands:
        rota(*command, **identity(ADMIN))
    assert (rota.work / "copy.db").owner() == ADMIN and not can_read(rota.work / "copy.db", ann)
    for command in "nodes", "queues", "shares", "reserve":
        rota(command, **ann)


def test_only_an_administrator_gives_a_running_job_more_time(rota, machine, ann):
    job = rota.await_state(rota.submit("-t1h", *rota.gated("go"), **ann), "running")["id"]
    assert "administrator" in rota("edit", job, "-t2h", status=1, **ann).stderr
    assert "administrator" in rota("edit", job, "-t1m", "--force", status=1, **ann).stderr
    rota("edit", job, "-t30m", **ann)
    rota("edit", job, "-t2h", **identity(ADMIN))
    assert rota.job(job)["time"] == 7200


def test_access_lists_hold_for_users_groups_edits_and_reservations(rota, machine, ann, bob):
    rota.configure(SETTINGS + "queues:\n  - {name: main}\n"
                   f"  - {{name: club, allowed: [{ANN}, '@backup']}}\n")
    rota("server", "reload")
    rota("reserve", "add", "class", "--duration", "1h", "--users", ANN, "--cpus", 1)
    for who in ann, identity(ADMIN):
        rota("run", "-q", "club", "--", "true", **who)
    assert "may not" in rota("submit", "-q", "club", "--", "true", status=1, **bob).stderr
    job = rota.submit("--hold", "-t1m", "--", "true", **bob)
    assert "may not" in rota("edit", job, "-q", "club", status=1, **bob).stderr
    assert "not for" in rota("edit", job, "--reservation", "class", status=1, **bob).stderr


def test_keys_are_each_users_own(rota, machine, ann, bob):
    assert [rota.submit("--key", "k", "--hold", "--", "true", **who)
            for who in (ann, bob, ann)] == ["1", "2", "1"]


def test_the_runner_takes_no_orders_from_a_user(rota, machine, ann):
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    result = subprocess.run(["/usr/bin/python3", "-c", connect, rota.home / "runner/socket"],
                            capture_output=True, text=True, **ann)
    assert "PermissionError" in result.stderr


def test_jobs_wait_and_say_why_while_the_runner_is_away(rota, machine, ann):
    machine.stop_runner()
    until(lambda: rota.json("nodes")[0]["state"] == "down")
    submitted = rota("submit", "--", "true", **ann)
    assert "runner" in submitted.stderr and "runner" in rota("why", 1).stdout
    machine.start_runner()
    rota("wait", 1)


def test_a_newcomer_goes_before_another_users_backlog(rota, machine, ann, bob):
    rota.configure(SETTINGS + "policy: fairshare\n")
    rota("server", "reload")
    backlog = [rota.submit("-c4", "-t1h", *rota.gated("go"), **ann) for _ in range(4)]
    newcomer = rota.submit("-c4", "-t1h", "--", "true", **bob)
    rota.open("go")
    rota("wait", newcomer, *backlog)
    assert rota.job(newcomer)["started"] < rota.job(backlog[2])["started"]


def test_a_personal_instance_is_closed_to_other_users(rota, ann, bob):
    open_to_all(rota)
    shutil.chown(rota.home, ANN)
    assert rota("run", "--", "id", "-un", **ann).stdout == f"{ANN}\n"
    assert "Permission denied" in rota("ls", status=1, **bob).stderr
    (rota.home / "rota.sock").chmod(0o666)
    assert "personal instance" in rota("ls", status=1, **bob).stderr
    assert "only its owner's" in rota("submit", "--", "true", status=1).stderr
    rota("server", "stop", **ann)
    assert "belongs to" in rota("ls", status=1).stderr
