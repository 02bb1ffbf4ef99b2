"""Metrics, the log, the audit trail, the calendar, and what is drawn on a terminal."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios

from conftest import until
from over_http import serve

ESCAPE = re.compile(r"\033\[[?0-9]*[a-zA-Z]")


def block_the_machine(rota):
    """A job that runs until `open("go")`, and a wide one that is promised the machine after it."""
    running = rota.submit("-c3", "-t1h", "-J", "first", *rota.gated("go"))
    rota.await_state(running, "running")
    return running, rota.submit("-c4", "-t30m", "-J", "wide", "--", "false")


def scrape(api):
    text = api("GET", "/metrics")
    verdict = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert verdict.returncode == 0, verdict.stderr
    pairs = (line.rsplit(" ", 1) for line in text.decode().splitlines() if line[0] != "#")
    return {name.removeprefix("rota_"): float(value) for name, value in pairs}


def test_promtool_accepts_the_metrics_and_they_follow_the_queue(rota):
    api = serve(rota, settings="policy: easy\n")
    _, wide = block_the_machine(rota)
    assert scrape(api).items() >= {
        'jobs_waiting{queue="main"}': 1, 'jobs_running{queue="main"}': 1, "cpus_used": 3,
        'jobs_promised{queue="main"}': 1, "utilization_ratio": 0.75, "promises_made_total": 1,
        "promises_kept_total": 0, "job_wait_seconds_count": 1}.items()
    rota.open("go")
    rota("wait", wide, status=1)
    block_the_machine_again = rota.submit("-c3", "-t1h", *rota.gated("later"))
    rota.await_state(block_the_machine_again, "running")
    rota.submit("-c4", "-t1h", "--", "true")
    rota("edit", block_the_machine_again, "-t5h", "--force")
    metrics = scrape(api)
    assert metrics.items() >= {
        "promises_kept_total": 1, "promises_broken_total": 1, 'jobs_ended_total{state="failed"}': 1,
        'jobs_ended_total{state="succeeded"}': 1, "attempts_started_total": 3}.items()
    for name in "pass_seconds", "commit_seconds", "job_wait_seconds":
        assert metrics[name + "_sum"] > 0
        assert metrics[name + '_bucket{le="+Inf"}'] == metrics[name + "_count"] >= 3


def test_the_calendar_has_running_jobs_and_promises_by_node(rota):
    api = serve(rota, settings="policy: easy\n",
                nodes="nodes: [{name: 'n[1-3]', cpus: 2}, {name: local, cpus: 4}]\n")
    running, wide = block_the_machine(rota)
    calendar = api("GET", "/v1/calendar?offset=2")
    assert [node["name"] for node in calendar["nodes"]] == ["n3", "local"]
    promise, run = calendar["jobs"]
    assert (run["id"], run["kind"], run["nodes"], run["cpus"]) == (running, "running", ["local"], 3)
    assert (promise["name"], promise["kind"]) == ("wide", "promised")
    assert run["end"] <= promise["start"] <= promise["promised_start"]
    assert promise["promised_start"] == rota.job(wide)["promised_start"]
    others = api("GET", "/v1/calendar?name=n*&limit=1")
    assert (len(others["nodes"]), others["matching"], others["jobs"]) == (1, 3, [])


def test_the_log_is_json_and_administrators_acts_are_kept(rota):
    api = serve(rota)
    rota("drain", "local", "--reason", "fan\n\033[2J")
    rota("cancel", rota.submit("--", "true"))
    api("POST", "/v1/methods/resume", {"nodes": ["nowhere"]}, status=404)
    rota("server", "stop")
    refused, stop = rota.json("audit", "--last", "2")[::-1]
    assert stop["method"] == "stop" and "token" not in stop
    assert refused["token"] == api.keys["id"] and "no node" in refused["error"]
    acts = rota.json("audit")[::-1]
    assert [act["method"] for act in acts] == ["create_token", "drain", "resume", "stop"]
    assert acts[1]["params"]["reason"] == "fan\n\033[2J" and acts[1]["uid"] == os.getuid()
    assert "\033" not in rota("audit").stdout

    log = (rota.home / "state/rotad.log").read_text()
    entries = [json.loads(line) for line in log.splitlines()]
    assert all(entry["time"] for entry in entries) and "\033" not in log
    assert {entry["event"] for entry in entries} == {"note", "listening", "audit"}


class Terminal:
    def __init__(self, rota, *args, columns=80, rows=24, env=None):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.process = rota.start(*args, stdin=self.slave, stdout=self.slave, stderr=self.slave,
                                  env={"TERM": "xterm"} | (env or {}))
        self.written = ""

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.written += os.read(self.master, 1 << 16).decode()
        return self.written

    def expect(self, pattern):
        until(lambda: re.search(pattern, ESCAPE.sub("", self.read())), pattern)

    def finish(self, status=0):
        until(lambda: self.read() and self.process.poll() is not None, "the command to end")
        assert self.process.returncode == status
        assert termios.tcgetattr(self.slave)[3] & termios.ECHO
        self.read()
        os.close(self.master)
        os.close(self.slave)
        return self.written


def test_top_follows_the_queue_fits_the_screen_and_gives_the_terminal_back(rota):
    running, wide = block_the_machine(rota)
    rota.submit_all([{"command": ["true"], "hold": True, "name": "\033[31m"}] * 30)
    top = Terminal(rota, "top", "--every", "50ms", rows=12)
    top.expect(r"(?s)1 running, 31 waiting.*3/4.*first.*running.*wide.*queued")
    rota.open("go")
    top.expect("0 running, 30 waiting")
    os.write(top.master, b"q")
    written = top.finish()
    assert "\033[32m" in written and "\033[31m" not in written
    assert written.endswith("\033[?1049l")
    assert max(frame.count("\n") for frame in written.split("\033[H")) < 12

    plain = Terminal(rota, "top", env={"NO_COLOR": "1"})
    plain.expect("cpus")
    plain.process.terminate()
    assert not re.search(r"\033\[[0-9;]*m", plain.finish())
    assert "\033" not in rota("top").stdout
    view = rota.json("top")
    assert (view["waiting"], view["cpus"], len(view["jobs"])) == (30, 4, 30)


def test_wait_shows_progress_on_a_terminal_only(rota):
    array = rota.submit("--array", "1-6", "--shell", "[ $ROTA_ARRAY_INDEX = 1 ] || "
                        + rota.gated("go")[-1].removesuffix("; true"))
    quiet = rota.start("wait", array)
    waits = [Terminal(rota, "wait", which, columns=60) for which in (array, "--all")]
    for wait in waits:
        wait.expect(r"\[##\.{8}\] 1/6 ended, 4 running, 1 waiting")
    rota.open("go")
    for wait in waits:
        written = wait.finish()
        assert written.endswith("\r\033[K") and "\n" not in written
        assert max(map(len, ESCAPE.sub("", written).split("\r"))) < 60
    assert quiet.communicate() == ("", "")


def test_tables_fit_a_terminal_and_are_whole_in_a_pipe(rota):
    name = "a-name-that-is-far-too-long-" * 4
    rota("edit", block_the_machine(rota)[1], "-J", name)
    rota("token", "create", name)
    for command in "ls", "nodes", "queues", "shares", "token", "audit", "top --once":
        lines = ESCAPE.sub("", Terminal(rota, *command.split()).finish()).splitlines()
        assert 0 < max(len(line.rstrip()) for line in lines) <= 80, "\n".join(lines)
    assert name in rota("ls").stdout
