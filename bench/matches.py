"""two-way ClassAd matches, against HTCondor's library under $ROTA_CLASSAD_PREFIX"""

import json
import os
import random
import subprocess
from pathlib import Path
from statistics import median

from measure import Command, Table

JOBS, SLOTS, PASSES = 100, 1000, 7
JOB_ATTRIBUTES, SLOT_ATTRIBUTES = 100, 174

JOB_RULES = {
    "Requirements": 'TARGET.OpSysMajorVer >= 8 && TARGET.HasContainers =?= true && '
                    'TARGET.Arch == "X86_64" && TARGET.OpSys == "LINUX" && '
                    "TARGET.Disk >= RequestDisk && TARGET.Memory >= RequestMemory && "
                    "TARGET.Cpus >= RequestCpus && "
                    "(TARGET.FileSystemDomain == MY.FileSystemDomain || TARGET.HasFileTransfer)",
}
SLOT_RULES = {
    "Requirements": "Start && WithinResourceLimits",
    "Start": 'TARGET.Owner != "mallory" && TARGET.RequestCpus <= MY.TotalCpus',
    "WithinResourceLimits": " && ".join(f"MY.{name} > 0 && TARGET.Request{name} <= MY.{name}"
                                        for name in ("Cpus", "Memory", "Disk")),
}


def ad(facts: dict[str, object], rules: dict[str, str], size: int) -> str:
    """Padded to `size` attributes with ones that no expression reads, as real ads are."""
    for number in range(size - len(facts) - len(rules)):
        facts[f"Statistic{number}Total"] = number if number % 3 else f"text {number}"
    texts = {name: json.dumps(value) for name, value in facts.items()} | rules
    return "[" + "; ".join(f"{name} = {text}" for name, text in texts.items()) + "]\n"


def job_ad(chance: random.Random) -> str:
    return ad({
        "Owner": f"user{chance.randrange(20)}",
        "RequestCpus": chance.choice([1, 1, 2, 4, 8]),
        "RequestMemory": 1024 * chance.choice([1, 2, 4, 8, 16]),
        "RequestDisk": chance.randrange(10**5, 10**7),
        "FileSystemDomain": "submit.example.org",
    }, JOB_RULES, JOB_ATTRIBUTES)


def slot_ad(chance: random.Random) -> str:
    cpus = chance.choice([1, 2, 4, 8, 16, 32])
    return ad({
        "Arch": chance.choice(["X86_64"] * 9 + ["aarch64"]),
        "OpSys": "LINUX",
        "OpSysMajorVer": chance.choice([7, 8, 9, 9, 9]),
        "HasContainers": chance.random() < 0.8,
        "HasFileTransfer": True,
        "FileSystemDomain": "pool.example.org",
        "Cpus": cpus,
        "TotalCpus": 32,
        "Memory": cpus * chance.choice([2048, 4096]),
        "Disk": chance.randrange(10**6, 10**8),
    }, SLOT_RULES, SLOT_ATTRIBUTES)


def build_peer(prefix: Path, scratch: Path) -> Path:
    program, source = scratch / "classad-matches", Path(__file__).parent / "harness/matches.cpp"
    subprocess.run(["c++", "-std=c++23", "-O2", "-isystem", prefix / "include", source, "-o",
                    program, "-L", prefix / "lib", f"-Wl,-rpath,{prefix / 'lib'}", "-lclassad"],
                   check=True)
    return program


def run(scratch: Path) -> Table:
    chance = random.Random(1)
    jobs, slots = scratch / "jobs.ads", scratch / "slots.ads"
    jobs.write_text("".join(job_ad(chance) for _ in range(JOBS)))
    slots.write_text("".join(slot_ad(chance) for _ in range(SLOTS)))
    commands: dict[str, Command] = {"rota": ["bench-matches", jobs, slots]}
    if prefix := os.environ.get("ROTA_CLASSAD_PREFIX"):
        commands["libclassad"] = [build_peer(Path(prefix).resolve(), scratch), jobs, slots]

    answers = set()
    rates: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(PASSES):
        for name, command in commands.items():
            matched, checksum, seconds = subprocess.check_output(command).split()
            answers.add((int(matched), int(checksum)))
            rates[name].append(JOBS * SLOTS / float(seconds))
    if len(answers) != 1:
        raise SystemExit(f"bench: rota and libclassad match different pairs: {answers}")

    peer = ("libclassad optimises the ads beforehand, untimed, and finds the same pairs." if prefix
            else "libclassad is skipped: set ROTA_CLASSAD_PREFIX to where it is installed.")
    return Table(
        "Two-way matches",
        f"{JOBS} made-up jobs of {JOB_ATTRIBUTES} attributes against {SLOTS} slots of "
        f"{SLOT_ATTRIBUTES}, with nothing cached; {answers.pop()[0] / JOBS / SLOTS:.0%} of the "
        f"pairs match. Median of {PASSES} passes, taken in turns. {peer}",
        ["Evaluator", "Pairs a cpu second", "rota's rate ÷ this"],
        [[name, f"{median(own):,.0f}", f"{median(rates['rota']) / median(own):.1f}×"]
         for name, own in rates.items()],
    )
