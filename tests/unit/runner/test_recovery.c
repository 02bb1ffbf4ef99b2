/* What is known after the daemon, a keeper or the runner itself has gone. */
#include "rig.h"

#include "protocol/socket.h"
#include "runner/wire.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void test_jobs_and_limits_outlive_the_daemon()
{
    g_autoptr(Rig) rig = rig_started("any");
    g_autofree char *incarnation = g_strdup(rig->incarnation);
    AttemptId stored = rig_launch(rig, rig_job(rig, STRINGS("true")));
    rig_await_end(rig, stored);
    rig_forget(rig, stored);
    AttemptId running = rig_launch(rig, rig_job(rig, LONG_SLEEP));
    AttemptId ending = rig_launch(rig, rig_job(rig, SHELL(AT_GATE "exit 42")));
    Launch job = rig_job(rig, LONG_SLEEP);
    job.time = 200;
    AttemptId limited = rig_launch(rig, job);
    Fate before = *rig_await_start(rig, running);
    pid_t doomed[] = {rig_await_start(rig, ending)->pid, rig_await_start(rig, limited)->pid};

    rig_disconnect(rig);
    rig_write(rig, "gate", "");
    await_death(doomed[0]);
    await_death(doomed[1]);
    for (int again = 0; again < 2; again++) {
        rig_connect(rig, nullptr);
        g_assert_cmpstr(rig->incarnation, ==, incarnation);
        g_assert_false(rig->fates[stored].known);
        g_assert_true(rig->fates[running].known && !rig->fates[running].ended);
        g_assert_cmpint(rig->fates[running].started_at, ==, before.started_at);
        g_assert_cmpint(rig_await_end(rig, ending)->outcome.exit_code, ==, 42);
        assert_state(rig_await_end(rig, limited), JOB_TIMED_OUT);
        rig_disconnect(rig);
    }
}

static void test_attempt_sent_twice_runs_once()
{
    g_autoptr(Rig) rig = rig_started("any");
    Launch job = rig_job(rig, SHELL("echo ran"));
    AttemptId id = rig_launch(rig, job);
    rig_order(rig, (Order){ORDER_LAUNCH, id, job});
    rig_await_end(rig, id);
    rig_order(rig, (Order){ORDER_LAUNCH, id, job});
    rig_cancel(rig, id);
    rig_cancel(rig, 77);
    rig_run(rig, rig_job(rig, STRINGS("true")));
    g_assert_cmpstr(rig_read(rig, "out"), ==, "ran\n");
}

static void test_attempt_that_is_not_listed_never_runs()
{
    enum { COUNT = 50 };
    g_autoptr(Rig) rig = rig_started("any");
    g_autoptr(RunnerLink) old = g_steal_pointer(&rig->link);
    Order order = {ORDER_LAUNCH, 0, rig_job(rig, SHELL("echo"))};
    for (order.attempt = 1; order.attempt <= COUNT; order.attempt++) {
        g_assert_true(runner_link_send(old, &order, nullptr));
        if (order.attempt == COUNT / 2) {
            runner_link_flush(old);
            rig_connect(rig, nullptr);
        }
    }
    runner_link_flush(old);
    rig->last_id = COUNT;
    rig_run(rig, order.launch);
    size_t ran = 1;
    for (AttemptId id = 1; id <= COUNT; id++)
        ran += rig->fates[id].known && rig_await_end(rig, id)->starts == 1;
    g_assert_cmpint(ran, <=, COUNT / 2 + 1);
    g_assert_cmpint(strlen(rig_read(rig, "out")), ==, ran);
}

static void check_successor(const char *cgroups, bool keeper_too)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    g_autofree char *incarnation = g_strdup(rig->incarnation);
    g_auto(GStrv) groups = rig_cgroups(rig);
    g_autoptr(Rig) neighbour = rig_started(cgroups);
    rig_launch(neighbour, rig_job(neighbour, LONG_SLEEP));
    pid_t bystander = rig_await_start(neighbour, 1)->pid;

    Launch job = rig_job(rig, STRINGS("job.sh"));
    job.script = TEXT("trap '' TERM;" FAMILY "wait");
    job.mem = 100 * MEGABYTE;
    pid_t keeper = parent_of(rig_await_start(rig, rig_launch(rig, job))->pid);
    const char *pids = rig_await_lines(rig, "pids", FAMILY_SIZE);
    if (keeper_too) {
        kill(rig->runner, SIGSTOP);
        g_assert_cmpint(waitpid(rig->runner, nullptr, WUNTRACED), ==, rig->runner);
        kill(keeper, SIGKILL);
        await_death(keeper);
    }
    rig_stop_runner(rig, SIGKILL);

    rig_start_runner(rig);
    assert_all_dead(pids);
    assert_all_removed(groups);
    g_assert_null(rig_read(rig, "runner/script-1"));
    g_assert_false(rig->fates[1].known);
    g_assert_cmpstr(rig->incarnation, !=, incarnation);
    g_assert_true(is_alive(bystander));
}

static void test_successor_is_ready_only_when_leftovers_are_gone(const void *cgroups)
{
    check_successor(cgroups, false);
}

static void test_successor_clears_up_after_killed_keepers(const void *cgroups)
{
    check_successor(cgroups, true);
}

static void test_killed_keeper_loses_only_its_attempt(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    AttemptId other = rig_launch(rig, rig_job(rig, SHELL(AT_GATE)));
    AttemptId id = rig_launch(rig, rig_job(rig, SHELL(FAMILY "wait")));
    const char *pids = rig_await_lines(rig, "pids", FAMILY_SIZE);
    kill(parent_of(rig_await_start(rig, id)->pid), SIGKILL);
    assert_state(rig_await_end(rig, id), JOB_LOST);
    assert_all_dead(pids);

    kill(parent_of(rig_await_start(rig, other)->pid), SIGSTOP);
    rig_write(rig, "gate", "");
    assert_state(rig_await_end(rig, other), JOB_SUCCEEDED);
}

static struct ucred peer_of(int fd)
{
    struct ucred peer;
    g_assert_cmpint(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}), ==,
                    0);
    return peer;
}

static pid_t connect_personal(Rig *rig)
{
    rig_connect(rig, built("ROTA_RUNNER"));
    return peer_of(runner_link_fd(rig->link)).pid;
}

static void test_personal_runner_stays_only_while_needed()
{
    g_autoptr(Rig) rig = rig_new(nullptr);
    pid_t runner = connect_personal(rig);
    g_autofree char *incarnation = g_strdup(rig->incarnation);
    const char *second[] = {built("ROTA_RUNNER"), "--personal", rig->folder, nullptr};
    int status = -1;
    g_spawn_sync(nullptr, (char **)second, nullptr, 0, nullptr, nullptr, nullptr, nullptr, &status,
                 nullptr);
    g_assert_cmpint(status, ==, 0);

    rig_run(rig, rig_job(rig, STRINGS("true")));
    rig_disconnect(rig);
    g_assert_cmpint(connect_personal(rig), ==, runner);
    rig_forget(rig, 1);
    rig_disconnect(rig);
    await_death(runner);

    runner = connect_personal(rig);
    g_assert_cmpstr(rig->incarnation, ==, incarnation);
    rig_disconnect(rig);
    await_death(runner);
    g_assert_cmpstr(rig_read(rig, "runner/log"), ==, "");
}

static void test_deleting_the_folder_ends_runner_and_jobs()
{
    g_autoptr(Rig) rig = rig_new(nullptr);
    pid_t runner = connect_personal(rig);
    g_auto(GStrv) groups = rig_cgroups(rig);
    rig_launch(rig, rig_job(rig, SHELL(FAMILY "wait")));
    const char *pids = rig_await_lines(rig, "pids", FAMILY_SIZE);
    rig_remove_folder(rig);
    await_death(runner);
    assert_all_dead(pids);
    assert_all_removed(groups);
}

static void test_failure_to_start_says_why()
{
    g_autoptr(Rig) rig = rig_new(nullptr);
    g_autoptr(GError) error = nullptr;
    g_assert_null(runner_link_open(rig_path(rig, "absent"), built("ROTA_RUNNER"), &error));
    assert_contains(error->message, "absent/runner: No such file");
}

static void test_only_the_daemons_user_is_heard()
{
    if (skipped_without_root())
        return;
    g_autoptr(Rig) rig = rig_started("any");
    const char *path = rig_path(rig, RUNNER_SOCKET);
    g_assert_cmpint(seteuid(NOBODY), ==, 0);
    int kept_out = socket_connect(path);
    g_assert_cmpint(seteuid(0), ==, 0);
    g_assert_cmpint(kept_out, ==, -1);

    g_assert_cmpint(chmod(path, 0666), ==, 0);
    g_assert_cmpint(seteuid(NOBODY), ==, 0);
    int fd = socket_connect(path);
    g_assert_cmpint(seteuid(0), ==, 0);
    char byte;
    g_assert_cmpint(read(fd, &byte, 1), ==, 0);
    close(fd);
    assert_state(rig_run(rig, rig_job(rig, STRINGS("true"))), JOB_SUCCEEDED);
}

static void test_bad_frames_cost_only_the_connection()
{
    static const uint32_t frames[][3] = {
        {4, WIRE_VERSION + 1, 0},
        {WIRE_BODY_MAX + 1, WIRE_VERSION, 0},
        {4, WIRE_VERSION, ORDER_LAUNCH},
    };
    g_autoptr(Rig) rig = rig_started("any");
    pid_t job = rig_await_start(rig, rig_launch(rig, rig_job(rig, LONG_SLEEP)))->pid;
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
        int fd = runner_link_fd(rig->link);
        g_assert_cmpint(write(fd, frames[i], sizeof frames[i]), ==, sizeof frames[i]);
        char byte;
        g_assert_cmpint(read(fd, &byte, 1), ==, 0);
        rig_disconnect(rig);
        rig_connect(rig, nullptr);
    }
    g_assert_true(rig->fates[1].known && is_alive(job));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/recovery/jobs-and-limits-outlive-the-daemon",
                    test_jobs_and_limits_outlive_the_daemon);
    g_test_add_func("/recovery/attempt-sent-twice-runs-once", test_attempt_sent_twice_runs_once);
    g_test_add_func("/recovery/attempt-that-is-not-listed-never-runs",
                    test_attempt_that_is_not_listed_never_runs);
    add_for_each_containment("/recovery/successor-is-ready-only-when-leftovers-are-gone",
                             test_successor_is_ready_only_when_leftovers_are_gone);
    add_for_each_containment("/recovery/successor-clears-up-after-killed-keepers",
                             test_successor_clears_up_after_killed_keepers);
    add_for_each_containment("/recovery/killed-keeper-loses-only-its-attempt",
                             test_killed_keeper_loses_only_its_attempt);
    g_test_add_func("/recovery/personal-runner-stays-only-while-needed",
                    test_personal_runner_stays_only_while_needed);
    g_test_add_func("/recovery/deleting-the-folder-ends-runner-and-jobs",
                    test_deleting_the_folder_ends_runner_and_jobs);
    g_test_add_func("/recovery/failure-to-start-says-why", test_failure_to_start_says_why);
    g_test_add_func("/recovery/only-the-daemons-user-is-heard",
                    test_only_the_daemons_user_is_heard);
    g_test_add_func("/recovery/bad-frames-cost-only-the-connection",
                    test_bad_frames_cost_only_the_connection);
    return g_test_run();
}
