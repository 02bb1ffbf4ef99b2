/* How jobs are held to their limits, and how they end. */
#include "rig.h"

#include "runner/system.h"

#include <linux/magic.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static void test_cancel_ends_every_descendant_and_no_other(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    rig_launch(rig, rig_job(rig, SHELL("(setsid sh -c 'echo $$ > other; exec sleep 600' &);"
                                       "exec sleep 600")));
    pid_t other = (pid_t)keyed_number(rig_await_lines(rig, "other", 1), "", 10);
    AttemptId id = rig_launch(rig, rig_job(rig, SHELL(FAMILY "wait")));
    const char *pids = rig_await_lines(rig, "pids", FAMILY_SIZE);
    rig_cancel(rig, id);
    const Fate *fate = rig_await_end(rig, id);
    assert_all_dead(pids);
    assert_state(fate, JOB_CANCELLED);
    g_assert_cmpint(fate->outcome.signal, ==, SIGTERM);
    g_assert_cmpint(fate->outcome.exit_code, ==, 128 + SIGTERM);
    g_assert_true(is_alive(other));
}

static void test_exit_ends_every_descendant(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    Launch job = rig_job(rig, SHELL("trap '' TERM;" FAMILY AT_GATE));
    job.grace = 20;
    AttemptId id = rig_launch(rig, job);
    const char *pids = rig_await_lines(rig, "pids", FAMILY_SIZE);
    rig_write(rig, "gate", "");
    assert_state(rig_await_end(rig, id), JOB_SUCCEEDED);
    assert_all_dead(pids);
    assert_state(rig_run(rig, rig_job(rig, STRINGS("true"))), JOB_SUCCEEDED);
}

static void test_process_that_keeps_forking_is_caught(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    Launch job = rig_job(rig, PYTHON("import os, signal, time\n"
                                     "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
                                     "give_up = time.monotonic() + 30\n"
                                     "while time.monotonic() < give_up:\n"
                                     "    os.fork() and os._exit(0)\n"
                                     "    os.setsid()\n"
                                     "print('got away')"));
    job.grace = 20;
    assert_state(rig_run(rig, job), JOB_SUCCEEDED);
    g_assert_cmpstr(rig_read(rig, "out"), ==, "");
}

static void test_limit_is_sigterm_then_sigkill(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    Launch job = rig_job(rig, SHELL("trap '' TERM; echo ready; exec sleep 600"));
    job.grace = 100;
    AttemptId id = rig_launch(rig, job);
    rig_await_lines(rig, "out", 1);
    rig_set_time(rig, id, 100);
    const Fate *fate = rig_await_end(rig, id);
    assert_state(fate, JOB_TIMED_OUT);
    g_assert_cmpint(fate->outcome.signal, ==, SIGKILL);
    g_assert_cmpint(fate->ended_at - fate->started_at, >=, 199);
}

static void test_limit_follows_elapsed_time()
{
    g_autoptr(Rig) rig = rig_new("any");
    g_autofree char *options =
        g_strconcat("verify_asan_link_order=0:", g_getenv("ASAN_OPTIONS"), nullptr);
    rig->environment = g_environ_setenv(rig->environment, "ASAN_OPTIONS", options, true);
    rig->environment = g_environ_setenv(rig->environment, "LD_PRELOAD", built("WILD_CLOCK"), true);
    rig_start_runner(rig);
    Launch job = rig_job(rig, LONG_SLEEP);
    job.time = 200;
    Time before = time_since_boot();
    const Fate *fate = rig_run(rig, job);
    assert_state(fate, JOB_TIMED_OUT);
    g_assert_cmpint(fate->started_at, >=, before);
    g_assert_cmpint(fate->ended_at, >=, before + job.time);
    g_assert_cmpint(fate->ended_at, <=, time_since_boot());
}

/* Says which signal it got, and then takes its time. */
static const char saver[] = "import os, signal, time\n"
                            "def save(number, frame):\n"
                            "    time.sleep(0.15)\n"
                            "    os.write(1, b'saved on %d\\n' % number)\n"
                            "    os._exit(0)\n"
                            "signal.signal(signal.SIGUSR1, save)\n"
                            "signal.signal(signal.SIGTERM, save)\n"
                            "os.write(1, b'ready\\n')\n"
                            "time.sleep(600)\n";

static void test_program_keeps_its_grace_when_its_shell_dies()
{
    g_autoptr(Rig) rig = rig_started("any");
    rig_write(rig, "saver.py", saver);
    AttemptId id = rig_launch(rig, rig_job(rig, SHELL("python3 saver.py; echo unreached")));
    rig_await_lines(rig, "out", 1);
    rig_set_time(rig, id, 0);
    assert_state(rig_await_end(rig, id), JOB_TIMED_OUT);
    g_assert_cmpstr(rig_read(rig, "out"), ==, "ready\nsaved on 15\n");
}

static void test_warning_reaches_the_program_and_spares_its_shell()
{
    static const struct {
        const char *script, *output;
    } cases[] = {
        {"python3 saver.py | cat; echo after", "ready\nsaved on 10\nafter\n"},
        {"#!/bin/bash\ntrap 'echo tidy' EXIT; python3 saver.py; echo after",
         "ready\nsaved on 10\nafter\ntidy\n"},
        {"#!/bin/bash\ntrap 'echo tidy' EXIT; trap 'echo warned; exit 0' USR1; echo ready\n"
         "mkfifo fifo; exec 3<> fifo; until read -t 0.02 -u 3; do :; done",
         "ready\nwarned\ntidy\n"},
    };
    g_autoptr(Rig) rig = rig_started("any");
    rig_write(rig, "saver.py", saver);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Launch job = rig_job(rig, STRINGS("job.sh"));
        job.script = (Bytes){cases[i].script, strlen(cases[i].script)};
        job.warn_signal = SIGUSR1;
        job.warn_before = HOUR;
        unlink(rig_path(rig, "out"));
        AttemptId id = rig_launch(rig, job);
        rig_await_lines(rig, "out", 1);
        rig_set_time(rig, id, HOUR + 100);
        assert_state(rig_await_end(rig, id), JOB_SUCCEEDED);
        g_assert_cmpstr(rig_read(rig, "out"), ==, cases[i].output);
    }
}

static void test_memory_kill_is_reported_though_the_parent_succeeds(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    Launch job = rig_job(rig, SHELL("python3 -c 'import time; x = b\"x\" * 10**8; time.sleep(600)';"
                                    "exit 0"));
    job.mem = 40 * MEGABYTE;
    const Fate *fate = rig_run(rig, job);
    assert_state(fate, JOB_OUT_OF_MEMORY);
    assert_contains(fate->text, "limit of 40M");
    job.arguments = STRINGS("true");
    assert_state(rig_run(rig, job), JOB_SUCCEEDED);
}

static void test_cache_and_shared_pages_do_not_kill(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    struct statfs system;
    g_assert_cmpint(statfs(rig->folder, &system), ==, 0);
    if (skipped_unless(system.f_type != TMPFS_MAGIC, "temporary files are in memory here"))
        return;
    Launch job = rig_job(rig, PYTHON("import mmap, os, time\n"
                                     "big = open('big', 'w+b'); big.truncate(10**8)\n"
                                     "view = mmap.mmap(big.fileno(), 0, prot=mmap.PROT_READ)\n"
                                     "view.find(b'x'); shared = b'x' * 2 * 10**7\n"
                                     "os.fork(); os.fork(); time.sleep(0.45)"));
    job.mem = 60 * MEGABYTE;
    assert_state(rig_run(rig, job), JOB_SUCCEEDED);
}

static void test_usage_counts_orphans_too()
{
    g_autoptr(Rig) rig = rig_started("none");
    rig_write(rig, "work.py",
              "import time\nx = b'x' * 50 * 2**20\nwhile time.process_time() < 0.15: pass\n"
              "open('gate', 'w')");
    const Fate *fate = rig_run(rig, rig_job(rig, SHELL("(setsid python3 work.py &);" AT_GATE)));
    g_assert_cmpint(fate->outcome.cpu_time, >=, 149);
    g_assert_cmpint(fate->outcome.peak_mem, >=, 50 * MEGABYTE);
    fate = rig_run(rig, rig_job(rig, STRINGS("true")));
    g_assert_cmpint(fate->outcome.peak_mem, <, 50 * MEGABYTE);
}

#define SAY_CPUS "grep Cpus_allowed_list /proc/self/status >> cpus;"

static void test_jobs_are_bound_to_different_cpus(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    if (skipped_unless(rig->cpus >= 2, "there is one cpu"))
        return;
    Launch job = rig_job(rig, SHELL("nproc;" SAY_CPUS AT_GATE));
    job.cpus = 1;
    AttemptId first = rig_launch(rig, job), second = rig_launch(rig, job);
    g_auto(GStrv) lists = g_strsplit(rig_await_lines(rig, "cpus", 2), "\n", -1);
    g_assert_cmpstr(lists[0], !=, lists[1]);
    rig_write(rig, "gate", "");
    rig_await_end(rig, first);
    rig_await_end(rig, second);

    const int asked[] = {rig->cpus + 1, 1, 0, rig->cpus};
    for (size_t i = 0; i < G_N_ELEMENTS(asked); i++) {
        job.cpus = asked[i];
        rig_run(rig, job);
    }
    g_autofree char *expected =
        g_strdup_printf("1\n1\n%d\n1\n%d\n%d\n", rig->cpus, rig->cpus, rig->cpus);
    g_assert_cmpstr(rig_read(rig, "out"), ==, expected);
}

static void test_job_cannot_widen_its_cpuset()
{
    g_autoptr(Rig) rig = rig_started("any");
    if (skipped_unless(g_str_has_prefix(rig->cpus_by, "cgroup"), "no cpuset can be made here"))
        return;
    Launch job = rig_job(rig, STRINGS("taskset\0-c\0"
                                      "0-1023\0nproc"));
    job.cpus = 1;
    rig_run(rig, job);
    g_assert_cmpstr(rig_read(rig, "out"), ==, "1\n");
}

/* A process in a frozen version 1 group does not die of SIGKILL, like one that is stuck in I/O. */
static void test_unkillable_process_is_reported_and_awaited()
{
    g_autoptr(Rig) rig = rig_started("v1");
    if (skipped_unless(g_str_equal(rig->kill_by, "cgroup v1"), "no version 1 freezer is writable"))
        return;
    Launch job = rig_job(rig, SHELL("sleep 600 & echo $!; wait"));
    job.grace = 0;
    AttemptId id = rig_launch(rig, job);
    const char *pid = rig_await_lines(rig, "out", 1);

    g_auto(GStrv) groups = rig_cgroups(rig);
    g_autofree char *ice = g_build_filename(groups[0], "ice", nullptr);
    g_assert_cmpint(mkdir(ice, 0755), ==, 0);
    g_assert_true(file_write(ice, "cgroup.procs", pid) &&
                  file_write(ice, "freezer.state", "FROZEN"));
    for (bool frozen = false; !frozen;) {
        g_autofree char *state = file_read(ice, "freezer.state");
        frozen = g_str_equal(state, "FROZEN\n");
    }
    rig_cancel(rig, id);
    rig_until(rig, &rig->fates[id].stuck);
    const Fate *other = rig_run(rig, rig_job(rig, STRINGS("true")));
    Fate while_frozen = rig->fates[id];
    g_assert_true(file_write(ice, "freezer.state", "THAWED"));

    assert_state(other, JOB_SUCCEEDED);
    g_assert_false(while_frozen.ended);
    g_assert_cmpint(while_frozen.stuck_pid, ==, keyed_number(pid, "", 10));
    assert_state(rig_await_end(rig, id), JOB_CANCELLED);
    assert_all_dead(pid);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    add_for_each_containment("/limits/cancel-ends-every-descendant-and-no-other",
                             test_cancel_ends_every_descendant_and_no_other);
    add_for_each_containment("/limits/exit-ends-every-descendant", test_exit_ends_every_descendant);
    add_for_each_containment("/limits/process-that-keeps-forking-is-caught",
                             test_process_that_keeps_forking_is_caught);
    add_for_each_containment("/limits/limit-is-sigterm-then-sigkill",
                             test_limit_is_sigterm_then_sigkill);
    g_test_add_func("/limits/limit-follows-elapsed-time", test_limit_follows_elapsed_time);
    g_test_add_func("/limits/program-keeps-its-grace-when-its-shell-dies",
                    test_program_keeps_its_grace_when_its_shell_dies);
    g_test_add_func("/limits/warning-reaches-the-program-and-spares-its-shell",
                    test_warning_reaches_the_program_and_spares_its_shell);
    add_for_each_containment("/limits/memory-kill-is-reported-though-the-parent-succeeds",
                             test_memory_kill_is_reported_though_the_parent_succeeds);
    add_for_each_containment("/limits/cache-and-shared-pages-do-not-kill",
                             test_cache_and_shared_pages_do_not_kill);
    g_test_add_func("/limits/usage-counts-orphans-too", test_usage_counts_orphans_too);
    add_for_each_containment("/limits/jobs-are-bound-to-different-cpus",
                             test_jobs_are_bound_to_different_cpus);
    g_test_add_func("/limits/job-cannot-widen-its-cpuset", test_job_cannot_widen_its_cpuset);
    g_test_add_func("/limits/unkillable-process-is-reported-and-awaited",
                    test_unkillable_process_is_reported_and_awaited);
    return g_test_run();
}
