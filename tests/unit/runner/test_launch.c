/* What a job finds when it starts, and what is said when it cannot. */
#include "rig.h"

#include <sys/stat.h>
#include <unistd.h>

static void test_arguments_arrive_byte_for_byte()
{
    g_autoptr(Rig) rig = rig_started("any");
    Launch job = rig_job(rig, STRINGS("printf\0[%s]\0"
                                      "2025-09-15 00:00:00\0\0a'b\"c & $HOME *\0\xff\n"));
    assert_state(rig_run(rig, job), JOB_SUCCEEDED);
    g_assert_cmpstr(rig_read(rig, "out"), ==, "[2025-09-15 00:00:00][][a'b\"c & $HOME *][\xff\n]");
}

static void test_environment_is_the_submitters_alone()
{
    g_autoptr(Rig) rig = rig_started("any");
    Launch job = rig_job(rig, STRINGS("/usr/bin/env"));
    job.environment = STRINGS("ROTA_JOB_ID=1\0LIST=A,B,C\\n\0CUDA_VISIBLE_DEVICES=0\0"
                              "BASH_FUNC_f%%=() { a\n b=\xfe\n}\0LIS=\0ROTA_JOB_ID=2");
    rig_run(rig, job);
    const char *expected = "LIST=A,B,C\\n\nBASH_FUNC_f%%=() { a\n b=\xfe\n}\nLIS=\nROTA_JOB_ID=2\n"
                           "CUDA_VISIBLE_DEVICES=\nROTA_RUNNER_TAG=";
    const char *out = rig_read(rig, "out");
    g_assert_true(g_str_has_prefix(out, expected));
    g_assert_cmpstr(strchr(out + strlen(expected), '\n'), ==, "\n");
}

static void test_large_launch_passes_and_huge_one_is_refused()
{
    g_autoptr(Rig) rig = rig_started("any");
    g_autofree char *script = g_strnfill(65 * MEGABYTE, '\n');
    g_strlcpy(script, "wc -c < $0; exit", 17);
    script[16] = '\n';
    Launch job = rig_job(rig, STRINGS("script"));
    job.script = (Bytes){script, 65 * MEGABYTE};
    g_autoptr(GError) error = nullptr;
    g_assert_false(runner_link_send(rig->link, &(Order){ORDER_LAUNCH, 9, job}, &error));
    assert_contains(error->message, "over 64M");
    job.script.size = 3000000;
    rig_run(rig, job);
    g_assert_cmpstr(rig_read(rig, "out"), ==, "3000000\n");
}

static void test_nothing_of_the_runner_leaks_in(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    rig_run(rig, rig_job(rig, STRINGS("grep\0^Sig[BI]\0/proc/self/status")));
    rig_run(rig, rig_job(rig, SHELL("ls /proc/$$/fd; readlink /proc/$$/fd/0;"
                                    "echo $(($(cut -d' ' -f6 /proc/$$/stat) == $$))")));
    g_assert_cmpstr(rig_read(rig, "out"), ==,
                    "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"
                    "0\n1\n2\n/dev/null\n1\n");
}

static void test_umask_and_limits_are_the_submitters()
{
    g_autoptr(Rig) rig = rig_new("any");
    rig->open_files = 300;
    rig_start_runner(rig);
    Launch job = rig_job(rig, SHELL("umask; ulimit -Sn; ulimit -Hn; ulimit -St; ulimit -Ht"));
    job.umask = 027;
    job.limits[job.limit_count++] = (ResourceLimit){RLIMIT_NOFILE, 100, 5000};
    job.limits[job.limit_count++] = (ResourceLimit){RLIMIT_CPU, 70, 80};
    rig_run(rig, job);
    g_assert_cmpstr(rig_read(rig, "out"), ==, "0027\n100\n300\n70\n80\n");
    struct stat status;
    g_assert_cmpint(stat(rig_path(rig, "out"), &status), ==, 0);
    g_assert_cmpint(status.st_mode & 0777, ==, 0640);
}

static void test_program_is_found_by_the_jobs_path()
{
    g_autoptr(Rig) rig = rig_started("any");
    g_assert_cmpint(mkdir(rig_path(rig, "a \xff"), 0755), ==, 0);
    rig_write(rig, "a \xff/true", "#!/bin/sh\necho \"${PWD##*/}\"; exit 3");
    Launch job = rig_job(rig, STRINGS("true"));
    job.directory = rig_path(rig, "a \xff");
    job.environment = STRINGS("PATH=/nowhere:.");
    const Fate *fate = rig_run(rig, job);
    assert_state(fate, JOB_FAILED);
    g_assert_cmpint(fate->outcome.exit_code, ==, 3);
    g_assert_cmpstr(rig_read(rig, "a \xff/out"), ==, "a \xff\n");
}

static void test_script_runs_from_a_private_copy()
{
    g_autoptr(Rig) rig = rig_started("any");
    Launch job = rig_job(rig, STRINGS("job.sh\0one two"));
    job.script = TEXT("stat -c %a $0; echo \"$1\"; echo $0 > copy");
    rig_run(rig, job);
    job.script = TEXT("#! /usr/bin/env  python3 \nimport sys; print(sys.argv[1:])");
    rig_run(rig, job);
    g_assert_cmpstr(rig_read(rig, "out"), ==, "500\none two\n['one two']\n");
    g_autofree char *copy = g_strdup(rig_read(rig, "copy"));
    g_assert_false(g_file_test(g_strchomp(copy), G_FILE_TEST_EXISTS));

    job.script = TEXT("#!/no/such/shell\n");
    assert_contains(rig_run(rig, job)->text, "cannot run /no/such/shell: No such file");
}

static void test_output_folder_is_made_and_attempts_append()
{
    g_autoptr(Rig) rig = rig_started("any");
    Launch job = rig_job(rig, SHELL("echo said; echo moaned >&2"));
    job.output = "logs/deep/out";
    rig_run(rig, job);
    job.errors = "other/err";
    rig_run(rig, job);
    g_assert_cmpstr(rig_read(rig, "logs/deep/out"), ==, "said\nmoaned\nsaid\n");
    g_assert_cmpstr(rig_read(rig, "other/err"), ==, "moaned\n");
}

static void assert_cannot_launch(Rig *rig, Launch job, const char *path, const char *cause,
                                 int exit_code)
{
    const Fate *fate = rig_run(rig, job);
    assert_state(fate, JOB_FAILED);
    g_assert_cmpint(fate->starts, ==, 0);
    g_assert_cmpint(fate->outcome.exit_code, ==, exit_code);
    g_assert_false(fate->outcome.node_fault);
    assert_contains(fate->text, path);
    assert_contains(fate->text, cause);
}

static void test_launch_failure_names_path_and_cause()
{
    g_autoptr(Rig) rig = rig_started("any");
    assert_cannot_launch(rig, rig_job(rig, STRINGS("no-such-program")), "no-such-program", "PATH",
                         127);
    assert_contains(rig_read(rig, "out"), "rota: cannot run no-such-program");
    assert_cannot_launch(rig, rig_job(rig, STRINGS("./out")), "./out", "Permission denied", 126);
    assert_cannot_launch(rig, rig_job(rig, (Bytes){}), "cannot run", "not found", 127);

    Launch job = rig_job(rig, STRINGS("true"));
    job.output = "out/below";
    assert_cannot_launch(rig, job, rig_path(rig, "out/below"), "Not a directory", -1);
    job.directory = rig_path(rig, "gone");
    assert_cannot_launch(rig, job, job.directory, "No such file", -1);
}

static void test_in_order_launches_start_in_order()
{
    enum { COUNT = 200 };
    g_autoptr(Rig) rig = rig_started("any");
    Launch job = rig_job(rig, STRINGS("true"));
    job.in_order = true;
    for (int i = 0; i < COUNT; i++)
        rig_launch(rig, job);
    for (AttemptId id = 1; id <= COUNT; id++) {
        g_assert_cmpint(rig_await_end(rig, id)->start_rank, ==, id);
        g_assert_cmpint(rig->fates[id].started_at, >=, rig->fates[id - 1].started_at);
    }
}

static void test_hanging_open_holds_only_its_own_line(const void *cgroups)
{
    g_autoptr(Rig) rig = rig_started(cgroups);
    g_assert_cmpint(mkfifo(rig_path(rig, "fifo"), 0600), ==, 0);
    Launch job = rig_job(rig, STRINGS("true"));
    job.in_order = true;
    job.output = "fifo";
    AttemptId hung = rig_launch(rig, job);
    job.output = "out";
    AttemptId dropped = rig_launch(rig, job), next = rig_launch(rig, job);

    Launch other = rig_job(rig, LONG_SLEEP);
    other.time = 30;
    assert_state(rig_run(rig, other), JOB_TIMED_OUT);
    rig_cancel(rig, dropped);
    assert_state(rig_await_end(rig, dropped), JOB_CANCELLED);
    g_assert_cmpint(rig->fates[next].starts, ==, 0);

    rig_cancel(rig, hung);
    assert_state(rig_await_end(rig, next), JOB_SUCCEEDED);
    assert_state(rig_await_end(rig, hung), JOB_CANCELLED);
    g_assert_cmpint(rig->fates[hung].starts + rig->fates[dropped].starts, ==, 0);
}

static void test_hanging_launch_is_given_up()
{
    g_autoptr(Rig) rig = rig_started("any");
    g_assert_cmpint(mkfifo(rig_path(rig, "fifo"), 0600), ==, 0);
    Launch job = rig_job(rig, STRINGS("true"));
    job.output = "fifo";
    job.time = 1;
    assert_cannot_launch(rig, job, "fifo", "hung", -1);
}

static void test_many_jobs_need_few_descriptors()
{
    enum { COUNT = 400 };
    g_autoptr(Rig) rig = rig_new("any");
    rig->open_files = 512;
    rig_start_runner(rig);
    for (int i = 0; i < COUNT; i++)
        rig_launch(rig, rig_job(rig, LONG_SLEEP));
    for (AttemptId id = 1; id <= COUNT; id++)
        g_assert_true(is_alive(rig_await_start(rig, id)->pid));
    for (AttemptId id = 1; id <= COUNT; id++)
        rig_cancel(rig, id);
    for (AttemptId id = 1; id <= COUNT; id++)
        assert_state(rig_await_end(rig, id), JOB_CANCELLED);
}

static void test_running_out_of_descriptors_is_the_nodes_fault()
{
    g_autoptr(Rig) rig = rig_new("any");
    rig->open_files = 20;
    rig_start_runner(rig);
    for (int i = 0; i < 20; i++)
        rig_launch(rig, rig_job(rig, LONG_SLEEP));
    const Fate *fate = rig_await_end(rig, 20);
    g_assert_true(fate->outcome.node_fault);
    assert_contains(fate->text, "Too many open files");
    rig_cancel(rig, 1);
    rig_await_end(rig, 1);
    assert_state(rig_run(rig, rig_job(rig, STRINGS("true"))), JOB_SUCCEEDED);
}

static void test_gpus_are_found_and_granted_by_uuid()
{
    g_autoptr(Rig) rig = rig_new("any");
    g_autofree char *library = g_build_filename(rig->folder, "libnvidia-ml.so.1", nullptr);
    g_assert_no_errno(symlink(built("FAKE_NVML"), library));
    rig->environment = g_environ_setenv(rig->environment, "LD_LIBRARY_PATH", rig->folder, true);
    rig_start_runner(rig);
    g_assert_cmpstr(rig->gpus->str, ==, "GPU-aaaa|Fake Large|80G\nGPU-cccc|Fake Small|8G\n");
    Launch job = rig_job(rig, STRINGS("printenv\0CUDA_VISIBLE_DEVICES"));
    job.gpus = "GPU-cccc,GPU-aaaa";
    rig_run(rig, job);
    g_assert_cmpstr(rig_read(rig, "out"), ==, "GPU-cccc,GPU-aaaa\n");
}

static void test_image_is_the_root()
{
    int status = -1;
    g_spawn_command_line_sync("bwrap --unshare-pid --ro-bind / / --proc /proc true", nullptr,
                              nullptr, &status, nullptr);
    if (skipped_unless(status == 0, "bubblewrap is missing, or may not make namespaces here"))
        return;
    g_autoptr(Rig) rig = rig_started("any");
    const Fate *built_image = rig_run(
        rig, rig_job(rig, SHELL("mkdir image work && echo inside > image/mark && cp -L --parents "
                                "/bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') image")));
    assert_state(built_image, JOB_SUCCEEDED);

    Launch job = rig_job(rig, STRINGS("job.sh"));
    job.image = rig_path(rig, "image");
    job.directory = rig_path(rig, "work");
    job.script = TEXT("read -r mark < /mark; echo $mark > result; [ -e /etc ] && exit 1;"
                      "(echo > /mark) || exit 7");
    g_assert_cmpint(rig_run(rig, job)->outcome.exit_code, ==, 7);
    g_assert_cmpstr(rig_read(rig, "work/result"), ==, "inside\n");
    job.image = rig_path(rig, "absent");
    assert_cannot_launch(rig, job, job.image, "No such file", -1);
}

static void test_image_needs_bubblewrap()
{
    g_autoptr(Rig) rig = rig_new("any");
    rig->environment = g_environ_setenv(rig->environment, "PATH", "/nowhere", true);
    rig_start_runner(rig);
    Launch job = rig_job(rig, STRINGS("true"));
    job.image = "/";
    assert_cannot_launch(rig, job, "bwrap", "install bubblewrap", -1);
}

static void test_root_becomes_the_user_first(const void *cgroups)
{
    if (skipped_without_root())
        return;
    g_autoptr(Rig) rig = rig_started(cgroups);
    rig_write(rig, "precious", "kept");
    g_assert_cmpint(mkdir(rig_path(rig, "private"), 0700), ==, 0);
    g_assert_cmpint(mkdir(rig_path(rig, "own"), 0700), ==, 0);
    g_assert_cmpint(chown(rig_path(rig, "own"), NOBODY, NOBODY), ==, 0);
    g_assert_cmpint(symlink("../precious", rig_path(rig, "own/link")), ==, 0);
    g_assert_cmpint(symlink("../new", rig_path(rig, "own/dangling")), ==, 0);

    Launch job = rig_job(rig, STRINGS("job.sh"));
    job.script =
        TEXT("id -u; id -G; grep ^CapPrm /proc/self/status; stat -c %u own/new own/new/out");
    job.uid = job.gid = NOBODY;
    job.mem = 100 * MEGABYTE;
    job.output = "own/new/out";
    rig_run(rig, job);
    g_assert_cmpstr(rig_read(rig, job.output), ==,
                    "65534\n65534\nCapPrm:\t0000000000000000\n65534\n65534\n");

    const char *const forbidden[] = {"own/link", "own/dangling", "private/out", "new/out"};
    for (size_t i = 0; i < G_N_ELEMENTS(forbidden); i++) {
        job.output = forbidden[i];
        assert_cannot_launch(rig, job, forbidden[i], "Permission denied", -1);
    }
    job.directory = rig_path(rig, "private");
    assert_cannot_launch(rig, job, job.directory, "Permission denied", -1);
    g_assert_cmpstr(rig_read(rig, "precious"), ==, "kept");
    g_assert_false(g_file_test(rig_path(rig, "new"), G_FILE_TEST_EXISTS));
}

static void test_ordinary_user_runs_only_as_itself()
{
    if (skipped_without_root())
        return;
    g_autoptr(Rig) rig = rig_new("any");
    rig->runner_uid = NOBODY;
    g_assert_cmpint(chown(rig->folder, NOBODY, NOBODY), ==, 0);
    rig_start_runner(rig);
    g_assert_cmpstr(rig->kill_by, ==, "subreaper");
    g_assert_cmpstr(rig->memory_by, ==, "polling");
    Launch job = rig_job(rig, STRINGS("id\0-u"));
    rig_run(rig, job);
    job.uid = 0;
    const Fate *fate = rig_run(rig, job);
    g_assert_true(fate->outcome.node_fault);
    assert_contains(fate->text, "cannot become user 0");
    g_assert_cmpstr(rig_read(rig, "out"), ==, "65534\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/launch/arguments-arrive-byte-for-byte", test_arguments_arrive_byte_for_byte);
    g_test_add_func("/launch/environment-is-the-submitters-alone",
                    test_environment_is_the_submitters_alone);
    g_test_add_func("/launch/large-launch-passes-and-huge-one-is-refused",
                    test_large_launch_passes_and_huge_one_is_refused);
    add_for_each_containment("/launch/nothing-of-the-runner-leaks-in",
                             test_nothing_of_the_runner_leaks_in);
    g_test_add_func("/launch/umask-and-limits-are-the-submitters",
                    test_umask_and_limits_are_the_submitters);
    g_test_add_func("/launch/program-is-found-by-the-jobs-path",
                    test_program_is_found_by_the_jobs_path);
    g_test_add_func("/launch/script-runs-from-a-private-copy",
                    test_script_runs_from_a_private_copy);
    g_test_add_func("/launch/output-folder-is-made-and-attempts-append",
                    test_output_folder_is_made_and_attempts_append);
    g_test_add_func("/launch/launch-failure-names-path-and-cause",
                    test_launch_failure_names_path_and_cause);
    g_test_add_func("/launch/in-order-launches-start-in-order",
                    test_in_order_launches_start_in_order);
    add_for_each_containment("/launch/hanging-open-holds-only-its-own-line",
                             test_hanging_open_holds_only_its_own_line);
    g_test_add_func("/launch/hanging-launch-is-given-up", test_hanging_launch_is_given_up);
    g_test_add_func("/launch/many-jobs-need-few-descriptors", test_many_jobs_need_few_descriptors);
    g_test_add_func("/launch/running-out-of-descriptors-is-the-nodes-fault",
                    test_running_out_of_descriptors_is_the_nodes_fault);
    g_test_add_func("/launch/gpus-are-found-and-granted-by-uuid",
                    test_gpus_are_found_and_granted_by_uuid);
    g_test_add_func("/launch/image-is-the-root", test_image_is_the_root);
    g_test_add_func("/launch/image-needs-bubblewrap", test_image_needs_bubblewrap);
    add_for_each_containment("/launch/root-becomes-the-user-first",
                             test_root_becomes_the_user_first);
    g_test_add_func("/launch/ordinary-user-runs-only-as-itself",
                    test_ordinary_user_runs_only_as_itself);
    return g_test_run();
}
