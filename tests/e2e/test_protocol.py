"""The socket itself: what a client other than `rota` can rely on."""

import json
import re
from pathlib import Path

import pytest
from conftest import Refused, until

JOB = {"command": ["true"], "directory": "/", "hold": True}
ODD_VALUES = [True, -1, 1, 1 << 62, 1e300, "", "1", "x" * 5000, [], [1], [[]], ["local"], {},
              {"time": -1}, [JOB], [0, 1 << 62]]


@pytest.fixture
def daemon(rota):
    rota("server", "start")
    with rota.connect() as connection:
        yield connection


def documented_parameters():
    """The names in backquotes in the second column of each method's row."""
    text = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
    tables = re.findall(r"^\| Method \|.*?\n\n", text, re.MULTILINE | re.DOTALL)
    rows = [line.split("|") for table in tables for line in table.splitlines()[2:] if line]
    return {method: re.findall(r"`(\w+)`", row[2])
            for row in rows for method in re.findall(r"`(\w+)`", row[1])}


def test_the_methods_are_those_of_the_manual(daemon):
    assert {method["name"] for method in daemon("methods")} == set(documented_parameters())


@pytest.mark.parametrize("line, code", [
    (b"{", -32700), (b"\xff", -32700), (b"[]", -32600), (b'{"method": "status"}', -32600),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "nope"}', -32601),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "status", "params": {"x": 1}}', -32602),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "show", "params": {"id": 9}}', 2),
])
def test_a_bad_request_gets_its_error_and_the_connection_goes_on(daemon, line, code):
    assert daemon.exchange(line)["error"]["code"] == code
    assert daemon("status")["pid"]


def test_any_value_for_any_parameter_gets_an_answer(daemon):
    daemon("submit", jobs=[JOB | {"array": "1-3"}])
    needed = {"submit": {"jobs": [JOB]}, "show": {"id": 1}, "wait": {"ids": [1], "timeout": 0},
              "edit": {"ids": [1], "changes": {"cpus": 2}}, "drain": {"nodes": ["local"]},
              "reserve": {"end": 4e9}, "progress": {"ids": [1], "fraction": 0}}
    more = {"list": ["ids", "user", "name", "states", "since", "until"],
            "reserve": ["start", "end", "cpus", "mem", "gpus"]}
    for method, names in documented_parameters().items():
        for name in names + more.get(method, []):
            for value in ODD_VALUES if name != "timeout" else [-1, "", []]:
                try:
                    daemon(method, **needed.get(method, {}) | {name: value})
                except Refused as refusal:
                    assert refusal.args[1]


def test_requests_sent_together_are_answered_in_order_and_a_notification_is_not(daemon):
    submit = {"jsonrpc": "2.0", "method": "submit", "params": {"jobs": [JOB]}}
    lines = [submit, *(submit | {"id": id} for id in "ab")]
    first = daemon.exchange("\n".join(map(json.dumps, lines)).encode())
    second = json.loads(daemon.stream.readline())
    assert [(reply["id"], reply["result"]["ids"]) for reply in (first, second)] == [
        ("a", ["2"]), ("b", ["3"])]


def test_a_request_over_the_limit_is_refused(rota, daemon):
    with pytest.raises(OSError):
        daemon.stream.write(b" " * (40 << 20))
    assert "16M" in daemon.stream.readline().decode()
    rota("ls")


def test_a_batch_whose_client_leaves_is_dropped_and_so_is_its_wait(rota, daemon):
    [job] = daemon("submit", jobs=[JOB])["ids"]
    descriptors = Path(f"/proc/{daemon('status')['pid']}/fd")
    before = len(list(descriptors.iterdir()))
    with rota.connect() as other:
        assert other("submit", jobs=[JOB], more=True) == {}
        other.stream.write(b'{"jsonrpc": "2.0", "id": 1, "method": "wait", '
                           b'"params": {"ids": [1]}}\n')
    until(lambda: len(list(descriptors.iterdir())) <= before)
    assert [row["id"] for row in daemon("list")["jobs"]] == [job]


def test_a_batch_that_fails_at_its_last_job_leaves_nothing(daemon):
    with pytest.raises(Refused):
        daemon("submit", jobs=[JOB | {"key": "k"}, JOB | {"after": [1]}, JOB | {"after": [7]}])
    assert daemon("submit", jobs=[JOB | {"key": "k"}])["repeated"] == []
    assert [job["id"] for job in daemon("list", all=True)["jobs"]] == ["1"]


@pytest.mark.parametrize("method, step", [("list", 1), ("history", -1)])
@pytest.mark.usefixtures("either_store")
def test_pages_give_every_job_and_element_once(daemon, method, step):
    daemon("cancel", ids=daemon("submit", jobs=[JOB, JOB | {"array": "1-5"}, JOB])["ids"])
    seen, page = [], {"cursor": None}
    while not seen or page["cursor"]:
        page = daemon(method, all=True, expand=True, limit=2, fields=["id"], cursor=page["cursor"])
        seen += page["jobs"]
    assert seen == [{"id": id} for id in ["1", "2.1", "2.2", "2.3", "2.4", "2.5", "3"][::step]]


def test_a_page_that_ends_inside_an_array_that_then_goes_costs_the_next_nothing(daemon):
    daemon("submit", jobs=[JOB | {"array": "1-3"}] * 2)
    cursor = daemon("list", expand=True, limit=2)["cursor"]
    daemon("cancel", ids=[1])
    rest = daemon("list", expand=True, cursor=cursor)["jobs"]
    assert [job["id"] for job in rest] == ["2.1", "2.2", "2.3"]
