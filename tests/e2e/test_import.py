"""`rota import`: what it prints loads, means what the source meant, and hides nothing."""

import json
import random

import pytest

SCHED_CONFIG = """\
# the site's
round_robin: False	all
by_queue: True		prime
by_queue: True		non_prime
strict_ordering: true	ALL
strict_ordering: false	non_prime
fair_share: true	ALL
unknown_shares: 10
fairshare_usage_res: "ncpus*walltime"
fairshare_entity: euser
fairshare_decay_time: 24:00:00
fairshare_decay_factor: 0.25
preemptive_sched: true	ALL
job_sort_key: "ncpus HIGH" ALL
job_sort_key: "cput LOW"
job_sort_key: "fair_share_perc HIGH"
resources: "ncpus, mem, arch, host, vnode, aoe, eoe"
"""
RESOURCE_GROUP = """\
physics 10 root 40
ann     11 physics 50
bob     12 physics 25
cy      13 root 60
dee     14 nowhere 1
"""
QMGR = """\
#
# Create resources and set their properties.
#
create resource matlab
set resource matlab type = long
set resource matlab flag = q
create resource scratch type=long, flag=hn
create queue short
set queue short queue_type = Execution
set queue short Priority = 200
set queue short resources_max.walltime = 01:00:00
set queue short resources_max.mem = 1536mb
set queue short max_run = [u:PBS_GENERIC=4]
set queue short max_run += [u:ann=8]
set queue short max_run += [o:PBS_ALL=20]
set queue short enabled = True
set queue short started = True
create queue long
s q long queue_type=Execution, enabled=true, started=true
set queue long from_route_only = True
set queue long resources_min.ncpus = 2
set queue long resources_max.walltime = 48:00:00
set queue long backfill_depth = 2
create queue staff
set queue staff acl_user_enable = True
set queue staff acl_users = ann@*
set queue staff acl_users += bob
set queue staff enabled = True
set queue staff started = True
create queue submit
set queue submit queue_type = Route
set queue submit route_destinations = short
set queue submit route_destinations += long
set queue submit enabled = True
set queue submit started = True
set server default_queue = submit
set server backfill_depth = 3
set server max_run_res.ncpus = "[u:PBS_GENERIC=64], [u:ann=128], [g:lab=20]"
set server resources_available.matlab = 5
set server default_chunk.ncpus = 1
set server mail_from = adm
set sched preempt_order = R
"""
NODES = """\
create node n1[0] Mom=n1.example.org
set node n1[0] resources_available.ncpus = 8
set node n1[0] resources_available.mem = 16777216kb
set node n1[0] resources_available.scratch = 2
set node n1[0] resources_available.arch = linux
create node bare
"""
ALLOCATIONS = """\
<?xml version="1.0"?>
<allocations>
  <queue name="root">
    <aclSubmitApps> </aclSubmitApps>
    <queue name="etl">
      <weight>2.5</weight>
      <minResources>10000 mb,4vcores</minResources>
      <maxResources>50% cpu, 25% memory</maxResources>
      <aclSubmitApps>ann ops</aclSubmitApps>
      <maxAMShare>0.1</maxAMShare>
      <queue name="night">
        <schedulingPolicy>FIFO</schedulingPolicy>
        <aclSubmitApps>bob</aclSubmitApps>
        <allowPreemptionFrom>false</allowPreemptionFrom>
      </queue>
    </queue>
    <pool name="adhoc" type="parent">
      <maxResources>90000 mb,0vcores</maxResources>
      <maxChildResources>vcores=2, memory-mb=1024</maxChildResources>
      <maxRunningApps>7</maxRunningApps>
      <aclSubmitApps>*</aclSubmitApps>
    </pool>
  </queue>
  <user name="ann"><maxRunningApps>30</maxRunningApps></user>
  <userMaxAppsDefault>5</userMaxAppsDefault>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <defaultMinSharePreemptionTimeout>90</defaultMinSharePreemptionTimeout>
  <queuePlacementPolicy>
    <rule name="specified"/>
    <rule name="primaryGroup" create="false"/>
    <rule name="default" queue="root.adhoc"/>
  </queuePlacementPolicy>
</allocations>
"""


def imported(rota, kind, *texts, options=()):
    """The lines of YAML, which has been checked and installed, and the remarks by line."""
    for number, text in enumerate(texts):
        (rota.work / f"f{number}").write_text(text, newline="")
    result = rota.json("import", kind, *options, *(f"f{n}" for n in range(len(texts))))
    rota.configure(result["yaml"], nodes="")
    rota("check")
    return result["yaml"], [(r["place"], r["carried"]) for r in result["remarks"]]


def test_pbs_scheduler_and_shares(rota):
    text, remarks = imported(rota, "pbs", SCHED_CONFIG, RESOURCE_GROUP)
    assert text == """\
policy: fairshare
sort: [ncpus high, fairshare_perc high]
share_by: user
usage: ncpus
half_life: 12h
unknown_shares: 10
shares: {physics: {shares: 40, members: {ann: 50, bob: 25}}, cy: 60}
max_starve: none
"""
    assert sorted(remarks) == [("f0:14", False), ("f0:17", False), ("f0:6", False), ("f0:8", True),
                               ("f1:5", False)]


@pytest.mark.parametrize("config, commands, expected", [
    ("strict_ordering: false", "", "policy: firstfit\n"),
    ("strict_ordering: true", "", "policy: easy\n"),
    ("strict_ordering: true", "set server backfill_depth = 0", "policy: fcfs\n"),
    ("strict_ordering: true\nbackfill: false", 'set sched job_sort_formula = "ncpus ** 2"',
     "policy: easy\nformula: ncpus ** 2\nbackfill_depth: 0\nwhen_blocked: stop\n"),
    ("fair_share: true\nhelp_starving_jobs: true\nmax_starve: 02:00:00", "",
     "policy: fairshare\nbackfill_depth: 0\nmax_starve: 2h\n"),
])
def test_pbs_policies(rota, config, commands, expected):
    assert imported(rota, "pbs", config, commands) == (expected, [])


def test_pbs_queues_admit_and_route_as_they_did(rota):
    text, remarks = imported(rota, "pbs", SCHED_CONFIG, QMGR)
    for line in ["backfill_depth: 3", "users: {'*': {max_cpus: 64}, ann: {max_cpus: 128}}",
                 "when_preempted: requeue", "resources: {matlab: 5}", "  max_job_mem: 1536M",
                 "  per_user: {max_running: 4}", "  max_running: 20", "  preempt: [queue]",
                 "- {name: staff, allowed: [ann, bob]}"]:
        assert line in text.splitlines()
    assert [place for place, _ in remarks if place.startswith("f1")] == ["f1:38", "f1:13", "f1:41"]

    rota.configure(text)

    def queue_of(*options):
        return rota.json("submit", "--dry-run", *options, "--", "true")["queue"]

    def refusal(*options):
        return rota("submit", "--dry-run", *options, "--", "true", status=1).stderr

    assert queue_of("-t", "10m") == "short"
    assert queue_of("-t", "2h", "-c", 2) == "long"
    assert "fits none of the queues" in refusal("-t", "2h")
    assert "only from a routing queue" in refusal("-q", "long", "-c", 2)
    assert "may not submit" in refusal("-q", "staff")


def test_pbs_nodes(rota):
    text, remarks = imported(rota, "pbs", "create resource scratch type=long, flag=hn\n" + NODES)
    assert "{name: n1-0, cpus: 8, mem: 16G, resources: {scratch: 2}, attrs: {arch: linux}}" in text
    assert remarks == [("f0:7", False)]


def test_yarn(rota):
    text, remarks = imported(rota, "yarn", ALLOCATIONS, options=("--cpus", 64, "--mem", "256G"))
    assert text == """\
policy: drf
min_share_timeout: 1m30s
queues:
- {name: adhoc, max_running: 7, max_mem: 90000M, per_user: {max_cpus: 2, max_mem: 1G}}
- name: etl
  weight: 2.5
  max_cpus: 32
  max_mem: 64G
  min_cpus: 4
  min_mem: 10000M
  queues:
  - name: night
    policy: fifo
    preemptable: false
    allowed: [ann, '@ops', bob]
users: {'*': {max_running: 5}, ann: {max_running: 30}}
"""
    assert sorted(remarks) == [("f0:10", False), ("f0:18", False), ("f0:27", True),
                               ("f0:30", False)]


def test_yarn_queue_with_no_room_is_closed(rota):
    text = "<allocations><queue name='default'><maxResources>0 mb,0 vcores</maxResources></queue>"
    assert "- {name: default, allowed: []}" in imported(rota, "yarn", text + "</allocations>")[0]


def test_yarn_preempts_only_if_its_switch_is_on(rota):
    site = ("<configuration><property><name>yarn.scheduler.fair.preemption</name>"
            "<value>{}</value></property><property><name>x</name></property></configuration>")
    assert "timeout" in imported(rota, "yarn", ALLOCATIONS, site.format("true"))[0]
    assert "timeout" not in imported(rota, "yarn", ALLOCATIONS, site.format("false"))[0]


def test_remarks_are_in_the_file_and_on_the_terminal(rota):
    result = rota("import", "pbs", "-", input="set server mail_from = \x1b[2Jadm\n")
    remark = "standard input:1: mail_from = \\x1b[2Jadm: rota sends no mail"
    assert f"#   {remark}" in result.stdout and remark in result.stderr


@pytest.mark.parametrize("kind, text, message", [
    ("pbs", "by_queue: true\nwhat is this?", "standard input:2: 'what is' is not a command"),
    ("pbs", "set queue a enabled", "standard input:1: expected NAME = VALUE"),
    ("pbs", "# nothing", "has no settings"),
    ("pbs", "a: " + "x" * 5000, "the most is 4K"),
    ("yarn", "<allocations>\n<queue>", "line 2"),
    ("yarn", "<configuration/>", "there is no <allocations>"),
    ("yarn", "<allocations>" + "<a>" * 100, "32 levels"),
])
def test_bad_files(rota, kind, text, message):
    result = rota("import", kind, "-", input=text, status=1)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize("kind, text", [("pbs", SCHED_CONFIG + RESOURCE_GROUP + QMGR + NODES),
                                        ("yarn", ALLOCATIONS)], ids=["pbs", "yarn"])
def test_files_saved_on_windows_or_damaged(rota, kind, text):
    windows = "\ufeff" + text.replace("\n", "\r\n")
    assert imported(rota, kind, windows) == imported(rota, kind, text)
    generator = random.Random(9)
    for _ in range(15):
        damaged = list(text)
        for place in generator.sample([i for i, c in enumerate(text) if c.isdigit()], 6):
            damaged[place] = generator.choice(["", "0", "-", "9" * 30, "%", ",", "é"])
        result = rota("import", kind, "--json", "-", input="".join(damaged), status=None)
        if result.returncode == 0:
            rota("check", "-", input=json.loads(result.stdout)["yaml"])
        else:
            assert result.returncode == 1 and "cannot hold" not in result.stderr
