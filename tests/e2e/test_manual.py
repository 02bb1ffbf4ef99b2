"""The manual's commands run, its settings load, and its links lead somewhere."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from over_http import ANY_PORT, Api

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SEEDS = ROOT / "tests/fuzz/seeds"
# These install or start things on the machine, or are for the reader to fill in.
NOT_RUN = re.compile(r"\./run |nats-server| nc |\$folder|^#!")
SETTINGS = "aws: {images: {busybox: host}}\nrecord_events: true\ndefault_time: 1h\n"
NODES = """nodes: [{name: local, cpus: 64, mem: 256G, attrs: {Generation: 3}},
                   {name: "n[1-3]", cpus: 8, mem: 8G}]
"""


def blocks(page, kinds):
    return re.findall(rf"^```(?:{kinds})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    return "".join(
        "".join(re.findall(r"^\$ (.*\n)", block, re.MULTILINE)) or block
        for block in blocks(page, "sh|console") if not NOT_RUN.search(block))


def lay_out_what_is_named(rota):
    log = rota("generate", "--jobs", 600, "--cpus", 64).stdout
    swf = "; MaxProcs: 64\n" + "".join(
        f"{job} {job * 50} 0 {100 + job * 37 % 900} 8 -1 -1 {1 + job % 30} 1000\n"
        for job in range(1, 600))
    for names, text in {"jobs.jsonl": log, "accounting.log KTH-SP2.swf.gz": swf,
                        "rota.yaml today.yaml proposed.yaml": "nodes: [{cpus: 64}]\n",
                        "yarn-site.xml": "<configuration/>",
                        "job.sub": "executable = /bin/true\nqueue\n",
                        "job.sh step.sh exercise.sh": "#!/bin/sh\n"}.items():
        for name in names.split():
            (rota.work / name).write_text(text)
    shutil.copytree(SEEDS / "pbs_settings", rota.work, dirs_exist_ok=True)
    shutil.copy(SEEDS / "yarn_settings/queues", rota.work / "fair-scheduler.xml")


@pytest.mark.large
@pytest.mark.parametrize("page", filter(commands, PAGES), ids=lambda page: page.name)
def test_the_commands_run(rota, page):
    rota.configure(ANY_PORT % "" + SETTINGS, NODES)
    lay_out_what_is_named(rota)
    api = Api(rota)
    if re.search("--after 7|why 3", commands(page)):
        rota.submit_all([{"command": ["true"]}] * 7)
    script = commands(page).replace("127.0.0.1:8470", "%s:%d" % api.address)
    done = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", "qmgr() { cat qmgr; }\n" + script], cwd=rota.work,
        capture_output=True, text=True, stdin=subprocess.DEVNULL, env=rota.env | {
            "AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "eu-west-1",
            "AWS_ACCESS_KEY_ID": api.keys["access_key_id"],
            "AWS_SECRET_ACCESS_KEY": api.keys["secret_access_key"]})
    assert done.returncode == 0 and '{"error"' not in done.stdout, done.stderr


def test_the_settings_load(rota):
    for page in PAGES:
        for block in blocks(page, "yaml"):
            if block.startswith("scrape_configs"):
                continue  # it is for Prometheus
            (rota.work / f"{page.stem}.yaml").write_text(block)
            rota("check", f"{page.stem}.yaml")


def test_the_links_lead_somewhere():
    def anchors(path):
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)}

    broken = []
    for page in [*PAGES, *ROOT.glob("examples/*/README.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
