"""`rota ls`, `history` and `show`: filters, and text that is safe wherever it goes."""

import fcntl
import os
import pty
import struct
import termios

from conftest import PATIENCE


def ids(rota, *args):
    return [job["id"] for job in rota.json(*args)]


def test_filters(rota):
    rota.configure("queues: [{name: main}, {name: side}]\n")
    rota("run", "-J", "build-a", "--", "true")
    rota("run", "-J", "build-b", "-q", "side", "--", "false", status=1)
    rota.submit("-J", "test", "--account", "lab", "--hold", "--", "true")
    assert ids(rota, "ls") == ids(rota, "ls", "--account", "lab", "--mine") == ["3"]
    assert ids(rota, "ls", "--all") == ["1", "2", "3"]
    assert ids(rota, "ls", "--state", "failed,held") == ids(rota, "ls", "2,3") == ["2", "3"]
    assert ids(rota, "ls", "-a", "--name", "build-*") == ["1", "2"]
    assert ids(rota, "ls", "-a", "--user", "nobody") == []
    assert ids(rota, "history") == ids(rota, "history", "--since", "-1h") == ["2", "1"]
    assert ids(rota, "history", "--last", 1) == ids(rota, "history", "-q", "side") == ["2"]
    assert ids(rota, "history", "--until", "-1h") == []
    assert "exit code 1" in rota("history").stdout.splitlines()[1]
    assert "did you mean 'failed'" in rota("ls", "--state", "faild", status=2).stderr


def test_an_empty_listing_prints_no_data_and_says_so(rota):
    result = rota("ls")
    assert result.stdout == "" and "--all" in result.stderr


def test_json_is_valid_and_tables_are_harmless_whatever_a_job_holds(rota):
    name = 'a "b", \\c ],"jobs":[ ☃'
    rota.submit("--hold", "-J", name, "--", "echo", b"\x1b[2J\xff")
    rota("wait", rota.submit("--", b"./\x1b[2J\n\xff"), status=1)
    assert rota.json("ls", "--all")[0]["name"] == rota.job(1)["name"] == name
    assert rota.json("history")[0]["id"] == rota.job(2)["id"] == "2"
    for command in ("ls", "--all"), ("history",), ("show", 1), ("show", 2):
        text = rota(*command).stdout
        assert "\\x1b[2J" in text and text.replace("\n", "").isprintable()


def on_terminal(rota, columns, *args):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = rota.start(*args, stdout=theirs)
    process.communicate(timeout=PATIENCE)
    os.write(theirs, b"\0")
    with open(ours, "rb", buffering=0) as screen, open(theirs):
        return b"".join(iter(lambda: screen.read(1), b"\0")).decode().splitlines()


def test_a_table_fits_a_terminal_and_is_whole_in_a_pipe(rota):
    name = "long" * 30
    rota.submit("--hold", "-J", name, "--", "true")
    assert name in rota("ls").stdout
    screen = on_terminal(rota, 70, "ls")
    assert max(map(len, screen)) <= 70
    assert "held" in screen[1] and "until released" in screen[1]


def test_on_a_terminal_a_long_note_is_broken_between_words_and_costs_no_name(rota):
    rota("run", "-J", "nightly-build", "--", "no-such-program", status=127)
    screen = on_terminal(rota, 90, "ls", "--all")
    assert max(map(len, screen)) <= 90 and len(screen) > 2
    assert {"nightly-build", *rota.job(1)["note"].split()} <= set(" ".join(screen).split())
