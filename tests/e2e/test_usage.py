"""Help, and what a slip of the fingers gets."""

import re


def test_every_listed_command_has_help(rota):
    commands = re.findall(r"^  (\w+) ", rota("help").stdout, re.MULTILINE)
    assert "help" in commands
    for command in commands:
        assert f"rota {command} " in rota(command, "--help").stdout


def test_a_misspelt_command_gets_a_suggestion(rota):
    assert "did you mean 'help'?" in rota("hlep", status=2).stderr


def test_a_misspelt_option_gets_a_suggestion(rota):
    assert "did you mean --help?" in rota("help", "--hlep", status=2).stderr
