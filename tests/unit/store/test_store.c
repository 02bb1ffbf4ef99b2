#include "store/schema.h"
#include "store/sqlite.h"
#include "store/store.h"

#include <glib/gstdio.h>

static char *test_folder;

static void remove_folder(gpointer)
{
    g_spawn_sync(nullptr, (char *[]){"/bin/rm", "-r", test_folder, nullptr}, nullptr, 0, nullptr,
                 nullptr, nullptr, nullptr, nullptr, nullptr);
    g_clear_pointer(&test_folder, g_free);
}

/* Each test has its own. G_TEST_OPTION_ISOLATE_DIRS would do this, but it leaks. */
static const char *folder()
{
    if (!test_folder) {
        test_folder = g_dir_make_tmp("rota-store-XXXXXX", nullptr);
        g_test_queue_destroy(remove_folder, nullptr);
    }
    return test_folder;
}

static Store *open_store(Serials *serials)
{
    g_autoptr(GError) error = nullptr;
    Damage damage;
    Store *store = store_open(folder(), nullptr, serials, &damage, &error);
    g_assert_no_error(error);
    g_assert_null(damage.report);
    return store;
}

static const Shape busy_shape = {
    .user = "ann",
    .account = "lab",
    .queue = "main",
    .reservation = "class",
    .require = "TARGET.Cpus > 1",
    .rank = "TARGET.Memory",
    .attrs = "[a = 1]",
    .cpus = 2,
    .mem = 3,
    .gpu_mem = 4,
    .limit = 5,
    .holds = 6,
    .deadline = 7,
    .submitted_from = 8,
    .gpus = 9,
    .nodes = 10,
    .priority = -11,
    .counter_count = 2,
    .counters = (const Counter[]){{"disk", 12}, {"licence", 13}},
};

static void store_one_job()
{
    Changes changes;
    changes_init(&changes);
    g_autoptr(Store) store = open_store(&changes.serials);
    Record *job = record_new(JOB_REF(7), &busy_shape, "name", 1000);
    record_begin_attempt(job, 3, json_pack("{si}", "local", 5))->note = g_strdup("a note");
    g_hash_table_insert(changes.jobs, &job->ref, job);
    changes.serials = (Serials){.commit = 1, .job = 7, .attempt = 3};
    g_assert_true(store_commit(store, &changes, nullptr));
    changes_clear(&changes);
}

static void test_a_job_is_read_back_as_it_was_written()
{
    store_one_job();
    Serials serials;
    g_autoptr(Store) store = open_store(&serials);
    g_autoptr(Record) job = store_record(store, JOB_REF(7));
    g_assert_cmpint(serials.job, ==, 7);
    g_assert_true(shape_equal(job->shape, &busy_shape));
    g_assert_cmpint(job->state, ==, JOB_STARTING);
    g_assert_cmpint(job->started, ==, TIME_NEVER);
    g_assert_cmpstr(record_last_attempt(job)->note, ==, "a note");
    g_assert_cmpint(json_integer_value(json_object_get(record_last_attempt(job)->seats, "local")),
                    ==, 5);
}

/* Today's steps, and then these. */
static bool upgrade(const char *one, const char *another, GError **error)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new_null_terminated(0, nullptr, true);
    for (const char *const *step = schema_steps; *step; step++)
        g_ptr_array_add(steps, (char *)*step);
    g_ptr_array_add(steps, (char *)one);
    if (another)
        g_ptr_array_add(steps, (char *)another);
    g_autofree char *path = g_build_filename(folder(), "rota.db", nullptr);
    g_autoptr(Database) database = sqlite_open(path, nullptr);
    return schema_upgrade(database, (const char *const *)steps->pdata, error);
}

static int64_t ask(const char *sql)
{
    g_autofree char *path = g_build_filename(folder(), "rota.db", nullptr);
    g_autoptr(Database) database = sqlite_open(path, nullptr);
    int64_t number = -1;
    g_assert_true(database_number(database, sql, &number, nullptr));
    return number;
}

#define ADD_COLUMN                                                                                 \
    "ALTER TABLE jobs ADD COLUMN doubled INTEGER; UPDATE jobs SET doubled = 2 * cpus;"

static void test_an_upgrade_takes_only_the_missing_steps_and_keeps_the_jobs()
{
    store_one_job();
    int64_t version = ask("PRAGMA user_version");
    g_assert_true(upgrade(ADD_COLUMN, nullptr, nullptr));
    g_assert_true(upgrade(ADD_COLUMN, "UPDATE jobs SET doubled = doubled + 1;", nullptr));
    g_assert_cmpint(ask("PRAGMA user_version"), ==, version + 2);
    g_assert_cmpint(ask("SELECT doubled FROM jobs WHERE id = 7"), ==, 5);

    g_autoptr(GError) error = nullptr;
    g_assert_null(store_open(folder(), nullptr, &(Serials){}, &(Damage){}, &error));
    g_assert_nonnull(strstr(error->message, "newer rota"));
}

static void test_an_upgrade_that_fails_changes_nothing()
{
    store_one_job();
    int64_t version = ask("PRAGMA user_version");
    g_assert_false(upgrade("DELETE FROM jobs;", "DROP TABLE missing;", nullptr));
    g_assert_cmpint(ask("PRAGMA user_version"), ==, version);
    g_assert_cmpint(ask("SELECT count(*) FROM jobs"), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/store/a-job-is-read-back-as-it-was-written",
                    test_a_job_is_read_back_as_it_was_written);
    g_test_add_func("/store/an-upgrade-takes-only-the-missing-steps-and-keeps-the-jobs",
                    test_an_upgrade_takes_only_the_missing_steps_and_keeps_the_jobs);
    g_test_add_func("/store/an-upgrade-that-fails-changes-nothing",
                    test_an_upgrade_that_fails_changes_nothing);
    return g_test_run();
}
