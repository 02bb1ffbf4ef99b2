"""`rota eval`: the language itself is tested in tests/unit/expr."""

import time

import pytest


@pytest.mark.parametrize("expression, kind, value", [
    ("TARGET.Cpus >= Want", "boolean", True),
    ("9007199254740992 + 1", "integer", 9007199254740993),
    ("Cpus / 8.0", "real", 0.5),
    ("0 - 1.0 / 0", "error", None),
    ('real("-inf")', "real", 'real("-INF")'),
    ("Missing", "undefined", None),
    ("MY", "classad", "[Want = 2]"),
    ('{"é"}', "list", [{"type": "string", "value": "é"}]),
])
def test_json_gives_type_and_value(rota, expression, kind, value):
    answer = rota.json("eval", expression, "--my", "[Want = 2]", "--target", "Cpus = 4")
    assert answer == {"type": kind, "value": value}


def test_an_expression_may_begin_with_a_dash(rota):
    assert rota("eval", "--my", "[x = 3]", "-x * 2").stdout == "-6\n"


def test_ads_come_from_files_and_pipes(rota):
    (rota.work / "a=b.ad").write_bytes(b"\xef\xbb\xbfWant = 2\r\n\r\n")
    done = rota("eval", "{Want, Name}", "--my", "a=b.ad", "--target", "-", input='Name = "n1"')
    assert done.stdout == '{2, "n1"}\n'


def test_faults_say_where_they_are(rota):
    assert "column 5: expected a value" in rota("eval", "1 + * 2", status=2).stderr
    assert "--my: line 1, column 6" in rota("eval", "1", "--my", "[a = ]", status=2).stderr
    (rota.work / "bad.ad").write_text("a = 1\nb = (\n")
    assert "bad.ad: line 2, column 6" in rota("eval", "1", "--my", "bad.ad", status=1).stderr
    (rota.work / "cut.ad").write_text("a = 1\0\nb = 2\n")
    assert "NUL" in rota("eval", "b", "--my", "cut.ad", status=1).stderr
    assert "none.ad" in rota("eval", "1", "--target", "none.ad", status=1).stderr


def test_a_circle_is_an_error_with_a_reason(rota):
    done = rota("eval", "a", "--my", "[a = b; b = a]")
    assert done.stdout == "error\n"
    assert "in a circle" in done.stderr


def test_a_string_cannot_steer_the_terminal(rota):
    assert rota("eval", '"\x1b[2J\u202e"').stdout.rstrip("\n").isprintable()


def test_time_is_the_present(rota):
    before = int(time.time())
    assert before <= int(rota("eval", "time()").stdout) <= time.time()
