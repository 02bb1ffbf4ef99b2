"""The tour that `./run demo` gives."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from conftest import PATIENCE

DEMO = Path(__file__).parents[2] / "examples/demo.sh"


def start_demo(rota):
    return subprocess.Popen([DEMO], env=rota.env | {"TMPDIR": str(rota.work)}, text=True,
                            stdout=subprocess.PIPE, start_new_session=True)


@pytest.mark.large
def test_the_demo_shows_a_promise_a_backfill_and_a_comparison_and_cleans_up(rota):
    demo = start_demo(rota)
    text = demo.communicate(timeout=PATIENCE)[0]
    assert demo.returncode == 0
    assert re.search(r"^3 +wide .* queued .* promised ", text, re.MULTILINE)
    assert re.search(r"^5 +short .* (starting|running) ", text, re.MULTILINE)
    assert "balanced" in text.rpartition("rota compare")[2].partition("\n")[2]
    assert list(rota.work.iterdir()) == []


def test_an_interrupted_demo_cleans_up(rota):
    demo = start_demo(rota)
    while "rota wait" not in (line := demo.stdout.readline()):
        assert line
    os.killpg(demo.pid, signal.SIGTERM)
    demo.communicate(timeout=PATIENCE)
    assert demo.returncode == 128 + signal.SIGTERM
    assert list(rota.work.iterdir()) == []
