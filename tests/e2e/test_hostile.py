"""Input past a stated limit is refused, with its cause, in little memory and time."""

import gzip
import resource
import socket
from pathlib import Path

import pytest

pytestmark = pytest.mark.large  # ASan needs a vast address space

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
CHUNK = 1 << 24


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize("command, make, cause", [
    ("sim --cpus 1", lambda: gzip.compress(b"1" * CHUNK) * 600, "line"),
    ("sim --cpus 1", lambda: gzip.compress(b"\n" * CHUNK) * 600, "compressed"),
    ("sim --cpus 1", lambda: gzip.compress(b"1 0 0 1 1 1 1 1 1\n" * (CHUNK // 18)) * 600,
     "compressed"),
    ("sim --cpus 1", lambda: b'{"a": ' + b"[" * 500000, "depth"),
    ("submit --from", lambda: b'{"a": ' + b"[" * 500000, "depth"),
    ("check", lambda: LAUGHS.encode(), "alias"),
    ("check", lambda: b"queues: " + b"[" * 500000, "deep"),
    ("check", lambda: b"formula: " + b"(" * 100000, "deep"),
    ("check", lambda: b"nodes: [{name: 'n[1-99999][1-99999]', cpus: 1}]", "too many"),
    ("check", lambda: b"#" * CHUNK, "4M"),
    ("import yarn", lambda: b"<allocations>" + b'<queue name="a">' * 500000, "32 levels"),
    ("import yarn", lambda: b'<!DOCTYPE a [<!ENTITY x "y">]><allocations>&x;', "line 1"),
], ids=range(12))
def test_a_file_is_refused(rota, command, make, cause):
    name = "input.yaml" if command == "check" else "input"
    (rota.work / name).write_bytes(make())
    said = rota(*command.split(), name, status=1, preexec_fn=cap).stderr
    assert name in said and cause in said and len(said) < 1000, said


def test_a_runaway_expression_is_cut_short(rota):
    for expression in ['regexp("(a+)+$", "%s!")' % ("a" * 60),
                       "[a0 = \"x\"; %s].a59" % "; ".join(
                           f"a{n + 1} = strcat(a{n}, a{n})" for n in range(59))]:
        assert rota.json("eval", expression, preexec_fn=cap, status=None)["type"] == "error"


def test_a_client_that_floods_the_socket_shuts_nobody_out(rota):
    rota("server", "start")
    requests = b'{"jsonrpc": "2.0", "id": 1, "method": "methods"}\n' * 1000
    with socket.socket(socket.AF_UNIX) as deaf:
        deaf.connect(str(rota.home / "rota.sock"))
        deaf.settimeout(2)
        with pytest.raises(TimeoutError):  # it never reads, so the daemon stops reading too
            for _ in range(5000):
                deaf.sendall(requests)
        rota("run", "--", "true")
        status = Path(f"/proc/{rota.daemon_pid()}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 100 << 10
