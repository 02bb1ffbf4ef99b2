"""The HTTP API: routes, tokens, access, events, limits, TLS and its description."""

import contextlib
import http.client
import json
import os
import socket
import sqlite3
import ssl
import subprocess

import jsonschema
import pytest
from conftest import PATIENCE, Refused, until
from over_http import ANY_PORT, Api, Events, serve
from test_shared import ADMIN, ANN, BOB, identity, machine  # noqa: F401

HELD = {"command": ["true"], "hold": True}


def test_a_job_is_submitted_followed_and_read(rota):
    api = serve(rota)
    job = api("POST", "/v1/jobs", {"command": ["sh", "-c", "echo $HOME é; exit 3"]})["id"]
    assert not api("GET", f"/v1/jobs/{job}/wait")["succeeded"]
    shown = api("GET", f"/v1/jobs/{job}")
    assert shown == rota.job(job) and shown["exit_code"] == 3
    text = f"{rota.root} é\n"
    assert api("GET", f"/v1/jobs/{job}/output")["text"] == text
    cut = api("GET", f"/v1/jobs/{job}/output?offset=-6&limit=4")
    assert cut["text"] == text[-5:-2]
    assert api("GET", f"/v1/jobs/{job}/output?offset={cut['next']}")["text"] == "é\n"

    held = api("POST", "/v1/jobs", HELD)["id"]
    api("PATCH", f"/v1/jobs/{held}", {"cpus": 2})
    assert api("GET", f"/v1/jobs/{held}/why")["causes"][0]["code"] == "held"
    assert api("DELETE", f"/v1/jobs/{held}")["done"] == [held]
    assert (rota.job(held)["cpus"], rota.state(held)) == (2, "cancelled")
    assert "already ended" in api.refusal(409, "POST", f"/v1/jobs/{job}/cancel")

    (rota.work / "copy.db").write_bytes(api("GET", "/v1/backup"))
    with contextlib.closing(sqlite3.connect(rota.work / "copy.db")) as copy:
        assert copy.execute("SELECT count(*) FROM jobs").fetchone() == (2,)
    assert api("POST", "/v1/methods/stop")["pid"]


def test_pages_cover_a_listing_once(rota):
    api = serve(rota)
    ids = api("POST", "/v1/jobs", [HELD | {"name": f"n {i % 2}"} for i in range(25)])["ids"]
    seen, query = [], ""
    while query is not None:
        page = api("GET", "/v1/jobs?limit=4&name=n+0&states=held,queued&fields=id&all=1" + query)
        assert len(page["jobs"]) <= 4
        seen += page["jobs"]
        query = page["cursor"] and "&cursor=%d,%d" % tuple(page["cursor"])
    assert seen == [{"id": job} for job in ids[::2]]


def test_a_large_submission_is_all_or_none(rota):
    api = serve(rota)
    jobs = [{"command": ["echo", f"job number {i}"]} for i in range(2500)]
    batch = {"defaults": {"hold": True, "cpus": 2}, "jobs": jobs + [{"command": "?", "cpus": 0}]}
    assert api("POST", "/v1/jobs", batch, 400)["error"]["data"] == {"job": 2500}
    assert api("POST", "/v1/jobs", batch | {"jobs": jobs})["ids"] == [
        str(i + 1) for i in range(2500)]
    last = rota.job(2500)
    assert (last["command"], last["cpus"], last["state"]) == (jobs[-1]["command"], 2, "held")
    assert api("GET", "/v1/jobs?newest_first=1&limit=1&fields=id")["jobs"] == [{"id": "2500"}]


def test_bad_requests_are_told_why_and_change_nothing(rota):
    api = serve(rota)
    for status, verb, path, body, words in [
        (400, "POST", "/v1/jobs", b"{nope", "line 1"),
        (400, "POST", "/v1/jobs", [HELD, {"comand": ["true"]}], "command"),
        (400, "POST", "/v1/jobs", {"jobs": [HELD], "more": True}, "one request"),
        (400, "POST", "/v1/jobs", HELD | {"user": "root"}, "whoever submits"),
        (409, "POST", "/v1/jobs", HELD | {"cpus": 99}, "cpus"),
        (400, "POST", "/v1/methods/drain", [1], "object"),
        (400, "GET", "/v1/jobs?limit=many", None, "integer"),
        (400, "GET", "/v1/jobs?colour=red", None, "colour"),
        (400, "GET", "/v1/jobs?name=%ff", None, "query"),
        (404, "GET", "/v1/jobs/7", None, "no job 7"),
        (404, "DELETE", "/v1/jobs/7", None, "no job 7"),
        (404, "GET", "/v1/jobs/%00", None, "path"),
        (404, "POST", "/v1/methods/fly", None, "fly"),
        (405, "GET", "/v1/methods/stop", None, "POST"),
    ]:
        assert words in api.refusal(status, verb, path, body), path
    assert rota.json("ls", "--all") == []


def test_it_is_off_unless_set_and_follows_a_reload(rota):
    assert rota.json("server", "start")["http"] is None
    assert "HTTP is off" in rota("token", "create").stderr
    with socket.create_server(("127.0.0.1", 0)) as rival:
        rota.configure('http: {listen: "127.0.0.1:%d"}\n' % rival.getsockname()[1])
        assert "already in use" in rota("server", "reload").stderr
    rota("server", "reload")
    api = Api(rota)
    events = Events(api)
    rota.configure()
    api("POST", "/v1/methods/reload")
    assert events.read() is None
    pytest.raises(ConnectionRefusedError, api.socket)


# ---- Tokens ----

def test_nothing_is_answered_without_a_valid_token(rota):
    api = serve(rota)
    token = api.keys["token"]
    brief = Api(rota, "--expires", "1s")
    paths = api("GET", "/v1/openapi.json")["paths"]
    for path, operations in paths.items():
        for verb in operations:
            api(verb.upper(), path, status=401, headers={})
    assert api.reply.headers["WWW-Authenticate"].startswith("Bearer")
    for proof in [token[:-1], token + "0", api.keys["secret_access_key"], "rota_", "é"]:
        api("GET", "/v1/jobs", status=401, headers={"Authorization": "Bearer " + proof})
    api("GET", f"/v1/jobs?token={token}", status=401, headers={"Cookie": f"token={token}"})
    until(lambda: "error" in brief("GET", "/v1/jobs", status=None), "the token to expire")


def test_a_token_is_stored_hashed_and_lasts_until_it_is_revoked(rota):
    api = serve(rota)
    rota("server", "stop")
    stored = b"".join(path.read_bytes() for path in rota.home.rglob("*") if path.is_file())
    assert api.keys["id"].encode() in stored
    assert api.keys["token"][-32:].encode() not in stored
    assert api.keys["secret_access_key"].encode() not in stored

    rota("server", "start")
    api.find(rota)
    [listed] = api("GET", "/v1/tokens")
    secrets = {"token", "secret_access_key"}
    assert listed == {key: api.keys[key] for key in api.keys.keys() - secrets}
    events = Events(api)
    rota("token", "revoke", listed["id"])
    assert "revoked" in api.refusal(401, "GET", "/v1/jobs")
    assert events.read() is None
    rota("token", "revoke", listed["id"], status=1)


def test_a_read_only_token_changes_nothing(rota):
    job = serve(rota)("POST", "/v1/jobs", HELD)["id"]
    api = Api(rota, "--read-only")
    assert api("GET", f"/v1/jobs/{job}")["state"] == "held"
    for verb, path in [("DELETE", f"/v1/jobs/{job}"), ("POST", "/v1/jobs"), ("POST", "/v1/tokens"),
                       ("GET", "/v1/backup"), ("POST", "/v1/methods/exec"),
                       ("POST", "/v1/methods/tail")]:
        assert "only read" in api.refusal(403, verb, path)


def test_head_is_refused_where_the_body_is_streamed(rota):
    api = serve(rota)
    replies = [api.open("HEAD", f"/v1/{path}") for path in ("status", "events", "backup")]
    assert [reply.status for reply in replies] == [200, 405, 405]


# ---- Access ----

@contextlib.contextmanager
def connection_as(rota, name):
    """The kernel notes who we are at the moment of connecting."""
    who, groups = identity(name), os.getgroups()
    os.setgroups(who["extra_groups"])
    os.setegid(who["group"])
    os.seteuid(who["user"])
    try:
        connection = rota.connect()
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(groups)
    with connection:
        yield connection


def is_denied_on_socket(connection, method, params):
    try:
        result = connection(method, **params)
    except Refused as refusal:
        return refusal.args[0] == 3
    return isinstance(result, dict) and any(one["code"] == 3 for one in result.get("errors", []))


def is_denied_over_http(api, method, params):
    result = api("POST", f"/v1/methods/{method}", params, status=None)
    return api.reply.status == 403 or (
        isinstance(result, dict) and any(one["code"] == 3 for one in result.get("errors", [])))


@pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be several users")
def test_an_administrator_cannot_read_output_or_run_commands_in_a_job(rota, machine):  # noqa
    job = rota.submit("--hold", "--", "true", **identity(ANN))
    calls = {"exec": {"node": "local", "step": "a", "have": [0, 0]}, "tail": {"have": [0, 0]},
             "attend": {"role": "exec"}, "output": {}}
    with connection_as(rota, ADMIN) as connection:
        for method, params in calls.items():
            assert is_denied_on_socket(connection, method, params | {"id": job})


@pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be several users")
def test_each_method_has_the_same_access_rule_on_the_socket_and_over_http(rota, machine):  # noqa
    rota.configure(f"admin_group: {ADMIN}\n" + ANY_PORT % "")
    rota("server", "reload")
    job = rota.submit("--", "true", **identity(ANN))
    rota("wait", job)
    table = Api(rota)("GET", "/v1/methods")
    assert {row["access"] for row in table} == {"anyone", "user", "owner", "administrator"}
    # Access is checked first, so a parameter that no method has keeps the others from acting.
    for_owners = {"edit": {"changes": {"cpus": 2}}, "progress": {"fraction": 1}}
    denied_by_rule = {"root": {"user"}, ADMIN: set(), ANN: {"administrator"},
                      BOB: {"administrator", "owner"}}
    for name, denied in denied_by_rule.items():
        api = Api(rota, **identity(name))
        with connection_as(rota, name) as connection:
            for row in table:
                method = row["name"]
                params = ({"ids": [job]} | for_owners.get(method, {}) if row["access"] == "owner"
                          else {"harmless": 1})
                assert (is_denied_on_socket(connection, method, params)
                        == is_denied_over_http(api, method, params)
                        == (row["access"] in denied)), (name, method)
        assert ("command" in api("GET", f"/v1/jobs/{job}")) == (name != BOB)
        assert len(api("GET", "/v1/tokens")) == {"root": 2, ADMIN: 3}.get(name, 1)
    assert "not yours" in api.refusal(403, "GET", f"/v1/jobs/{job}/output")
    assert "not yours" in api.refusal(403, "DELETE", f"/v1/jobs/{job}")
    api("DELETE", "/v1/tokens/" + rota.json("token", "list")[0]["id"], status=404)
    mine = api("POST", "/v1/jobs", HELD | {"output": str(rota.home / "state/token.key")})["id"]
    assert rota.job(mine)["user"] == BOB
    api("GET", f"/v1/jobs/{mine}/output", status=409)


# ---- Events ----

def test_the_stream_resumes_where_it_stopped_even_after_a_restart(rota):
    api = serve(rota)
    events, unbroken = Events(api), Events(api)
    first = rota.submit("--hold", "--", "sh", "-c", "exit 4")
    before = events.until(first, "held")
    events.reply.close()
    rota("release", first)
    rota("wait", first, status=1)
    events = Events(api, events.last)
    after = events.until(first, "failed")
    assert before + after == unbroken.until(first, "failed")
    assert after[-1]["exit_code"] == 4

    second = rota.submit("--hold", "--", "true")
    events.until(second, "held")
    rota("server", "stop")
    rota("server", "start")
    api.find(rota)
    rota("cancel", second)
    assert Events(api, events.last).until(second, "cancelled")[0]["number"] == int(events.last) + 1
    for lost in str(before[0]["number"]), "999999", "nonsense":
        assert Events(api, lost).first["event"] == "reset"


def test_changes_made_while_http_was_off_are_not_passed_over(rota):
    api = serve(rota)
    events = Events(api)
    events.until(rota.submit("--hold", "--", "true"), "held")
    rota("server", "stop")
    rota.configure()
    rota("cancel", 1)
    rota.configure(ANY_PORT % "")
    rota("server", "reload")
    api.find(rota)
    assert Events(api, events.last).first["event"] == "reset"


# ---- Limits ----

def is_closed(connection):
    try:
        return connection.recv(1, socket.MSG_DONTWAIT) == b""
    except BlockingIOError:
        return False
    except ConnectionResetError:
        return True


def test_a_large_body_is_refused_and_slow_clients_are_dropped(rota):
    api = serve(rota, ", max_body: 64K, timeout: 2s")
    api("POST", "/v1/jobs", HELD | {"command": ["x" * 70000]}, status=413)
    with api.socket() as silent, api.socket() as dripping:
        dripping.sendall(b"GET /v1/jobs HTTP/1.1\r\nX: ")
        for connection in silent, dripping:
            connection.setblocking(False)

        def drip():
            with contextlib.suppress(OSError):
                dripping.send(b"x")
            return is_closed(dripping)
        until(drip, "a client that never finishes to be dropped")
        until(lambda: is_closed(silent), "a silent client to be dropped")


def test_idle_connections_give_way_and_clients_that_go_are_forgotten(rota):
    api = serve(rota, ", max_connections: 8, timeout: 1h")
    job = api("POST", "/v1/jobs", HELD)["id"]
    events = Events(api)
    for _ in range(300):  # more than one user may have under way
        for path in f"/v1/jobs/{job}/wait", "/v1/events":
            connection = api.connect()
            connection.request("GET", path, headers=api.headers)
            connection.close()
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(api.address)) for _ in range(20)]
        until(lambda: sum(map(is_closed, idle)) >= 13, "the oldest to be closed")
        api("DELETE", f"/v1/jobs/{job}")
        assert not is_closed(idle[-1])
    events.until(job, "cancelled")


def test_jobs_run_past_a_stalled_reader_and_500_idle_connections(rota):
    api = serve(rota, ", timeout: 1h")
    with contextlib.ExitStack() as stack:
        stalled = stack.enter_context(socket.socket())
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        stalled.connect(api.address)
        stalled.sendall(f"GET /v1/events HTTP/1.1\r\nAuthorization: Bearer {api.keys['token']}"
                        "\r\n\r\n".encode())
        idle = [stack.enter_context(socket.create_connection(api.address)) for _ in range(500)]
        events = Events(api)
        held = rota.submit_all([HELD] * 3000)
        rota("cancel", *held)
        last = rota.submit("--", "true")
        assert len(events.until(last, "succeeded")) > 6000
        assert not any(map(is_closed, idle))


# ---- TLS ----

def test_off_loopback_it_needs_tls(rota):
    for listen in "0.0.0.0:8470", "[::]:8470", "example.org:8470":
        rota.configure(f'http: {{listen: "{listen}"}}\n')
        assert "TLS" in rota("check", rota.home / "rota.yaml", status=1).stderr
    rota.configure('http: {listen: "8470"}\n')
    assert "address and a port" in rota("server", "start", status=1).stderr

    rota.configure(ANY_PORT % ", certificate: cert.pem, key: key.pem")
    assert "cert.pem" in rota("server", "start").stderr
    assert rota.json("server", "status")["http"] is None
    subprocess.run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=rota -keyout key.pem "
                   "-addext subjectAltName=IP:127.0.0.1 -out cert.pem".split(), cwd=rota.home,
                   check=True, capture_output=True)
    rota("server", "reload")
    api = Api(rota)
    assert api.url.startswith("https://")
    with pytest.raises((OSError, http.client.HTTPException)):
        api("GET", "/v1/jobs")
    trust = ssl.create_default_context(cafile=rota.home / "cert.pem")
    api.connect = lambda: http.client.HTTPSConnection(*api.address, context=trust, timeout=PATIENCE)
    events = Events(api)
    events.until(api("POST", "/v1/jobs", HELD)["id"], "held")


# ---- The description ----

VALIDATE = """my $errors = JSON::Validator->new->schema($ARGV[0])->schema->errors;
              print "$_\\n" for @$errors; exit @$errors;"""


def validate(rota, description):
    (rota.work / "openapi.json").write_text(json.dumps(description))
    return subprocess.run(["perl", "-MJSON::Validator", "-e", VALIDATE, rota.work / "openapi.json"],
                          capture_output=True, text=True)


def with_nulls(schema):
    """From OpenAPI's dialect to JSON Schema's."""
    if isinstance(schema, dict) and schema.get("nullable") is True:
        schema["type"] = [schema["type"], "null"]
    for part in schema.values() if isinstance(schema, dict) else []:
        with_nulls(part)
    return schema


def test_the_description_is_valid_openapi_and_true(rota):
    api = serve(rota)
    description = api("GET", "/v1/openapi.json")
    verdict = validate(rota, description)
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr
    assert "responses" in validate(rota, description | {"paths": {"/a": {"get": {}}}}).stdout

    for row in api("GET", "/v1/methods"):
        operation = description["paths"]["/v1/methods/" + row["name"]]["post"]
        assert (operation["summary"], operation["x-access"]) == (row["summary"], row["access"])

    def check(name, value):
        schema = with_nulls(json.loads(json.dumps(description["components"])))
        jsonschema.Draft4Validator({"components": schema, "$ref": f"#/components/schemas/{name}"}
                                   ).validate(value)
        return value
    request = check("Request", {"command": ["true"], "mem": "1G", "time": 60, "array": "1-2"})
    job = check("Submitted", api("POST", "/v1/jobs", request))["id"]
    rota("wait", job)
    for one in check("JobPage", api("GET", "/v1/history"))["jobs"]:
        assert one.keys() <= description["components"]["schemas"]["Job"]["properties"].keys()
    check("Job", api("GET", f"/v1/jobs/{job}.1"))
    check("Output", api("GET", f"/v1/jobs/{job}.1/output"))
    check("Changed", api("POST", "/v1/methods/cancel", {"ids": [job]}))
    check("Error", api("GET", "/v1/jobs/99", status=404))
