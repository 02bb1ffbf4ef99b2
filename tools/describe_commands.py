#!/usr/bin/env python3
"""Writes manual pages and shell completions from what the programs say of themselves.

usage: describe_commands.py ROTA OUTPUT...; each output's name says what it is to hold.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

Command = dict[str, Any]


def verbs(command: Command) -> list[str]:
    """The words in lower case, as in "[list] | add [NAME]"."""
    return re.findall(r"\b[a-z]+\b", command["operands"])


def roff(text: str) -> str:
    return re.sub(r"(?m)^(?=[.'])", r"\\&", text.replace("\\", r"\e").replace("-", r"\-"))


def page(name: str, section: int, summary: str, body: list[str]) -> str:
    return "\n".join([f".TH {name.upper()} {section}", ".SH NAME", f"{name} \\- {roff(summary)}",
                      *body, ".SH SEE ALSO", "The manual, in /usr/share/doc/rota.", ""])


def rota_page(commands: list[Command]) -> str:
    body = [".SH SYNOPSIS", r"\fBrota\fR COMMAND [OPTION...] [ARGUMENT...]", ".SH COMMANDS"]
    for command in commands:
        body += [f".SS {roff('rota {name} {operands}'.format(**command))}",
                 roff(command["summary"][0].upper() + command["summary"][1:] + "."),
                 *([".PP", ".nf", roff(command["details"]), ".fi"] if command["details"] else [])]
        for option in command["options"]:
            letter = f"-{option['letter']}, " if option["letter"] else ""
            names = roff(f"{letter}--{option['name']}")
            body += [".TP", f"\\fB{names}\\fR {roff(option['value'])}", roff(option["help"])]
    body += [".SH ENVIRONMENT", ".TP", ".B ROTA_HOME", "The folder of the instance to use.",
             ".SH EXIT STATUS", "0 if done, 1 if it failed or was refused, and 2 for wrong usage."]
    return page("rota", 1, "a batch scheduler that keeps its promises and shows its reasons", body)


def page_from_help(program: Path, summary: str) -> str:
    text = subprocess.check_output([program, "--help"], text=True, env={"LC_ALL": "C"})
    return page(program.name, 8, summary, [".SH DESCRIPTION", ".nf", roff(text.strip()), ".fi"])


def bash(commands: list[Command]) -> str:
    cases = "".join(
        f"    {command['name']}) verbs='{' '.join(verbs(command))}' "
        f"options='{' '.join('--' + option['name'] for option in command['options'])}' ;;\n"
        for command in commands)
    return f"""_rota() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} verbs options choices
    case ${{COMP_WORDS[1]}} in
{cases}    esac
    if ((COMP_CWORD == 1)); then choices='{' '.join(command['name'] for command in commands)}'
    elif [[ $word == -* ]]; then choices=$options
    elif ((COMP_CWORD == 2)); then choices=$verbs
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _rota rota
"""


def zsh(commands: list[Command]) -> str:
    def specification(option: dict[str, str]) -> str:
        text = re.sub(r"([][:\\])", r"\\\1", option["help"])
        value = ":" + option["value"].replace(":", r"\:") + ":_files"
        return shlex.quote(f"*--{option['name']}{'=' if option['value'] else ''}[{text}]"
                           + (value if option["value"] else ""))

    cases = "".join(
        f"{command['name']}) _arguments -S {' '.join(map(specification, command['options']))} "
        + (f"'1:action:({' '.join(verbs(command))})' " if verbs(command) else "")
        + "'*:file:_files' ;;\n" for command in commands)
    names = " ".join(shlex.quote("{name}:{summary}".format(**command)) for command in commands)
    return (f"#compdef rota\nlocal -a names=({names})\n"
            "if ((CURRENT == 2)); then _describe command names; return; fi\n"
            f"shift words; ((CURRENT--))\ncase $words[1] in\n{cases}esac\n")


def fish(commands: list[Command]) -> str:
    lines = []
    for command in commands:
        within = ["-n", f"__fish_seen_subcommand_from {command['name']}"]
        lines.append(["-n", "__fish_use_subcommand", "-f", "-a", command["name"],
                      "-d", command["summary"]])
        if verbs(command):
            lines.append([*within, "-a", " ".join(verbs(command))])
        lines += [[*within, "-l", option["name"], "-d", option["help"],
                   *(["-s", option["letter"]] if option["letter"] else []),
                   *(["-r"] if option["value"] else [])] for option in command["options"]]
    return "".join(f"complete -c rota {shlex.join(words)}\n" for words in lines)


def main() -> None:
    rota = Path(sys.argv[1]).resolve()
    commands = json.loads(subprocess.check_output([rota, "help", "--json"]))
    texts = {"rota.1": rota_page(commands), "rota.bash": bash(commands), "_rota": zsh(commands),
             "rota.fish": fish(commands),
             "rotad.8": page_from_help(rota.with_name("rotad"), "rota's daemon, or a node's agent"),
             "rota-runner.8": page_from_help(rota.with_name("rota-runner"),
                                             "starts and watches rota's jobs")}
    for output in map(Path, sys.argv[2:]):
        output.write_text(texts[output.name])


if __name__ == "__main__":
    main()
