"""Agents, leases, credentials and login nodes."""

import json
import os
import signal
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from clusters import NATS
from conftest import Refused, is_alive, kill, read_when_written, until

SHORT_LEASE = "lease: 4s"


def on(node):
    return "--require", f'TARGET.Name == "{node}"'


def nodes_of(job):
    return [attempt["nodes"] for attempt in job["attempts"]]


def test_jobs_run_on_agents_and_outlive_every_restart(cluster):
    rota = cluster.start(2)
    jobs = [rota.submit("-c2", *rota.gated("gate", "echo $ROTA_NODE $ROTA_HOME; exit 3"))
            for _ in range(2)]
    for job in jobs:
        rota.await_state(job, "running")
    assert cluster.nodes()["n1"]["found"]["cpus"] == len(os.sched_getaffinity(0))

    cluster.stop("nats")
    cluster.stop("n1")
    kill(rota.daemon_pid())
    cluster.start_nats()
    cluster.start_agent("n1")
    later = rota.submit("--on-end", "echo $ROTA_JOB_STATE on $ROTA_NODE > ended", "--", "true")
    cluster.await_nodes("n1", "n2")
    assert [rota.state(job) for job in jobs] == ["running"] * 2

    cluster.stop("n2")  # so this one ends with nobody listening
    rota.open("gate")
    read_when_written(rota.work / f"rota-{jobs[1]}.out")
    cluster.start_agent("n2")
    for job, node in zip(jobs, ["n1", "n2"]):
        ended = rota.await_state(job, "failed")
        assert (ended["exit_code"], nodes_of(ended)) == (3, [[node]])
        assert rota("logs", job).stdout == f"{node} {cluster.at(node).home}\n"
    (node,), = nodes_of(rota.await_state(later, "succeeded"))
    assert read_when_written(rota.work / "ended") == f"succeeded on {node}\n"


def test_a_node_that_is_cut_off_kills_its_jobs_before_they_run_elsewhere(cluster):
    rota = cluster.start(2, SHORT_LEASE)
    rota("drain", "n2")
    script = 'echo $$ > pid; [ $ROTA_ATTEMPT = 1 ] && trap "" TERM && sleep 600; true'
    retried = rota.submit("--retries", 1, "--", "flock", "-n", "lock", "sh", "-c", script)
    lost = rota.submit("--", "sleep", "600")
    pid = int(read_when_written(rota.work / "pid"))
    rota.await_state(lost, "running")
    rota("resume", "n2")
    cluster.processes["n1"].send_signal(signal.SIGSTOP)

    assert "did not answer for longer than the lease" in rota.await_state(lost, "lost")["note"]
    assert not is_alive(pid)
    job = rota.await_state(retried, "succeeded", "failed")
    assert [attempt["state"] for attempt in job["attempts"]] == ["lost", "succeeded"]
    assert nodes_of(job) == [["n1"], ["n2"]]
    assert cluster.nodes()["n1"]["state"] == "down"

    cluster.processes["n1"].send_signal(signal.SIGCONT)
    rota("run", *on("n1"), "--", "true")


def test_a_job_is_lost_at_once_when_its_runner_is_and_a_second_agent_has_to_wait(cluster):
    rota = cluster.start(1)
    job = rota.submit("--", "sleep", "600")
    rota.await_state(job, "running")
    cluster.start_agent("twin", credential=cluster.credential("n1"))
    until(lambda: "has to wait" in (rota.home / "state/rotad.log").read_text())
    cluster.stop("twin")
    assert rota.state(job) == "running"
    kill(cluster.runners()[cluster.at("n1").home])
    assert "runner went down" in rota.await_state(job, "lost")["note"]


def test_a_node_takes_no_job_while_its_health_check_fails(cluster):
    sick = cluster.rota.work / "sick"
    sick.write_text("the disk is full\n")
    cluster.configure("[{name: n1, cpus: 1}, {name: never, cpus: 1}]",
                      f"health_check: '! cat {sick} 2>/dev/null', health_every: 100ms")
    cluster.start_nats()
    cluster.start_agent("n1")
    rota = cluster.rota
    assert "every node is down" in rota("submit", "--", "true").stderr
    until(lambda: cluster.nodes()["n1"]["reason"] == "its health check fails: the disk is full")
    assert cluster.nodes()["never"]["reason"] == "its agent has not joined"
    assert rota.state(1) == "queued"
    sick.unlink()
    rota("wait", 1)


def test_fcfs_is_exact_across_nodes(cluster):
    rota = cluster.start(3, settings="policy: fcfs\n")
    rota.submit_all([{"command": ["sh", "-c", "echo $ROTA_JOB_ID $ROTA_NODE $$"],
                      "output": "all"}] * 60)
    rota("wait", "--all")
    runs = sorted((int(job), node, int(pid)) for job, node, pid in
                  map(str.split, (rota.work / "all").read_text().splitlines()))
    assert {node for _, node, _ in runs} == {"n1", "n2", "n3"}
    # A runner forks a job only when it is its turn, so the ids of processes rise, but for a wrap.
    assert sum(later[2] < earlier[2] for earlier, later in zip(runs, runs[1:])) <= 1


def test_a_login_node_has_the_commands_and_a_worker_only_its_own_jobs(cluster):
    rota = cluster.start(2, "login: [head]")
    head, worker = cluster.start_login("head"), cluster.at("n1")
    done = head("run", "--", "sh", "-c", "echo out; echo err >&2; exit 4", status=4)
    assert (done.stdout, done.stderr.splitlines()[-1]) == ("out\n", "err")
    own = head.submit(*on("n1"), "--", "sh", "-c", "rota progress 0.5 && echo ok && sleep 600")
    other = head.submit(*on("n2"), "--", "sleep", "600")
    assert read_when_written(rota.work / f"rota-{own}.out") == "ok\n"
    head.await_state(other, "running")
    assert "only on the controller" in head("server", "stop", status=1).stderr

    assert "n1 is not a login node" in worker("submit", "--", "true", status=1).stderr
    with worker.connect() as daemon, rota.connect() as controller:
        allowed = {"exec": dict(id=other, node="n2", step="s", have=[0, 0]),
                   "attend": dict(id=other, role="output"),
                   "reply": dict(id=other, role="output", token=1, answer={})}
        for method in {method["name"] for method in controller("methods")} - {"progress"}:
            with pytest.raises(Refused, match="not on this node" if method in allowed
                               else "not a login node"):
                daemon(method, **allowed.get(method, {}))
        assert daemon("progress", ids=[other], fraction=0.5)["done"] == []
    cluster.stop("head")
    assert "agent" in head("ls", status=1).stderr


class Nats:
    """A connection to the cluster's own nats-server, with one of its credentials."""

    def __init__(self, cluster, credential):
        pems = cluster.rota.root / "pems"
        pems.write_text(credential["certificate"] + credential["key"])
        context = ssl.create_default_context(cadata=credential["authority"])
        context.load_cert_chain(pems)
        host, port = cluster.address.split(":")
        plain = socket.create_connection((host, int(port)))
        plain.recv(1 << 16)
        self.stream = context.wrap_socket(plain, server_hostname="rota-nats.invalid").makefile("rw")
        self.greeting = self.say('CONNECT {"verbose": true}')

    def say(self, text):
        self.stream.write(text + "\r\n")
        self.stream.flush()
        while (line := self.stream.readline().strip()) == "PING":
            pass
        return line


def test_a_credential_has_only_its_own_subjects_and_ends_with_its_node(cluster):
    cluster.start(2)
    credential = json.loads(cluster.credential("n2").read_text())
    assert cluster.credential("n2").stat().st_mode & 0o077 == 0
    nats = Nats(cluster, credential)
    assert nats.greeting == nats.say("SUB rota.down.n2 1") == "+OK"
    for subject in "rota.down.n1", "rota.down.*", "rota.up.n1", ">":
        assert "Permissions Violation" in nats.say(f"SUB {subject} 2")
    for subject in "rota.up.n1", "rota.down.n1", "rota.down.n2", "rota.all":
        assert "Permissions Violation" in nats.say(f"PUB {subject} 0\r\n")

    kept = cluster.credential("n1").read_text()
    cluster.configure("[{name: n1, cpus: 2}]")
    assert cluster.credential("n1").read_text() == kept
    assert not cluster.credential("n2").exists()
    cluster.processes["nats"].send_signal(signal.SIGHUP)
    until(lambda: "Authorization Violation" in Nats(cluster, credential).greeting)
    cluster.rota("server", "reload")
    cluster.rota("run", "--", "true")


def test_output_is_followed_with_no_shared_file_system(cluster):
    own = cluster.rota.work / "own"
    own.mkdir()
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("a mount namespace cannot be made")
    cluster.prefix["n1"] = ["unshare", "--mount", "sh", "-c",
                            f'mount -t tmpfs none {own} && exec "$@"', "-"]
    rota = cluster.start(1, "login: [head]")
    head = cluster.start_login("head")
    job = head.submit("--", "sh", "-c", "echo first; until [ -e ../gate ]; do sleep 0.02; done; "
                      r"seq 200000; printf '\377'", cwd=own)
    follower = head.start("logs", "-f", job)
    assert follower.stdout.readline() == "first\n"
    kill(rota.daemon_pid())
    rota("server", "start")
    rota.open("gate")
    rest = "".join(f"{number + 1}\n" for number in range(200000)) + "\udcff"
    assert follower.stdout.read() == rest and follower.wait() == 0
    assert rota("logs", job).stdout == "first\n" + rest

    env = {"TMPDIR": str(own)}
    assert head("run", "--", "echo", "hello", env=env).stdout == "hello\n"
    assert not list(own.iterdir())
    left = head("run", "-o", "listing", "--", "ls", cwd=own).stdout.split()
    assert left == ["listing", f"rota-{job}.out"]


def test_mistakes_in_setting_up_are_explained(cluster):
    rota = cluster.rota
    assert "has no cluster" in rota("cluster", "init", status=1).stderr
    rota.configure("cluster: {nats: 'head:4222'}\n")
    assert "rota cluster init" in rota("ls", status=1).stderr
    rota.configure()
    rota("server", "start")
    cluster.configure("[{name: n1, cpus: 1}]")
    assert "takes a restart" in rota("server", "reload", status=1).stderr

    def agent(*words):
        return subprocess.run([rota.bin / "rotad", "agent", *words], env=cluster.at("n1").env,
                              capture_output=True, text=True).stderr
    assert "name this node's credential" in agent()
    assert "not a credential" in agent(rota.home / "rota.yaml")
    assert "the controller's" in agent(rota.home / "cluster/controller.json")


@pytest.mark.large
def test_run_cluster_starts_one_and_stops_it(rota):
    script = Path(__file__).parents[2] / "examples/cluster.sh"
    rota.configure("policy: easy", nodes="")
    env = rota.env | {"PATH": f"{rota.env['PATH']}:{Path(NATS).parent}"}
    with subprocess.Popen([script, "2"], stdout=subprocess.PIPE, text=True, env=env) as run:
        try:
            assert any("Ctrl-C" in line for line in run.stdout)
            done = rota("run", "-N2", "--", "rota", "exec", "--", "printenv", "ROTA_NODE")
            assert sorted(done.stdout.split()) == ["n1", "n2"]
            assert rota.json("server", "status")["policy"] == "easy"
        finally:
            run.terminate()
    assert run.returncode == 0
