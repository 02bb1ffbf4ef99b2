#include "../formats/expect.h"

#include "model/request_fields.h"

static void test_every_field_has_one_row()
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (Field field = 0; field < FIELD_COUNT; field++) {
        g_assert_true(g_hash_table_add(keys, (char *)field_key(field)));
        g_assert_cmpint(field_option(field) != nullptr, ==, field < FIELD_COMMAND);
        if (!field_option(field))
            continue;
        g_autofree char *option =
            g_strdelimit(g_strconcat("--", field_key(field), nullptr), "_", '-');
        const char letter[] = {'-', field_specs[field].letter, '\0'};
        Field found;
        g_assert_true(field_for_option(option, &found, nullptr) && found == field);
        g_assert_true(!letter[1] || (field_for_option(letter, &found, nullptr) && found == field));
    }
}

static void test_options_are_read_as_typed()
{
    static const struct {
        Field field;
        const char *text, *json;
    } cases[] = {
        {FIELD_MEM, "1.5k", "{'mem': 1536}"},
        {FIELD_TIME, "01:30:00", "{'time': 5400}"},
        {FIELD_TIME, "none", "{'time': 'none'}"},
        {FIELD_PRIORITY, "-5", "{'priority': -5}"},
        {FIELD_RESOURCE, "tape=1, disk=2,tape=3", "{'resource': {'disk': 2, 'tape': 3}}"},
        {FIELD_ARRAY, "1001-2000:3%10", "{'array': '1001-2000:3%10'}"},
        {FIELD_AFTER_ANY, "3,4.7", "{'after_any': ['3', '4.7']}"},
        {FIELD_BEGIN, "+2h", "{'begin': 7260}"},
        {FIELD_BEGIN, "1970-01-02T00:00:00+01:00", "{'begin': 82800}"},
        {FIELD_DEADLINE, "2h", "{'deadline': 7260}"},
        {FIELD_DEADLINE, "1970-01-02T00:00Z", "{'deadline': 86400}"},
        {FIELD_DEADLINE, "none", "{'deadline': 0}"},
        {FIELD_RETRY_ON, "lost,75,63-65", "{'retry_on': [63, 64, 65, 75, 'lost']}"},
        {FIELD_SIGNAL, "sigusr1@2m", "{'signal': 'USR1@2m'}"},
        {FIELD_SIGNAL, "40@90s", "{'signal': '40@1m30s'}"},
        {FIELD_NAME, "caf\xe9", "{'name': 'caf\xef\xbf\xbd'}"},
        {FIELD_UMASK, "0077", "{'umask': '077'}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Request) request = request_new();
        g_assert_true(request_set(request, cases[i].field, cases[i].text, MINUTE, nullptr));
        assert_request(request, FIELDS_ALL, cases[i].json);
    }
}

static void test_bad_values_are_refused_with_a_remedy()
{
    static const struct {
        Field field;
        const char *text, *message;
    } cases[] = {
        {FIELD_CPUS, "4x", "'4x' is not a whole number from 1 to *"},
        {FIELD_CPUS, "0", "'0' is not a whole number from 1 to *"},
        {FIELD_GPUS, "65", "* from 0 to 64"},
        {FIELD_MEM, "4", "'4' has no unit*"},
        {FIELD_TIME, "90", "'90' has no unit*"},
        {FIELD_TIME, "0s", "it must be from 0.001s to *"},
        {FIELD_QUEUE, "", "it may not be empty"},
        {FIELD_QUEUE, "a\x1b[2J", "'a\\x1b[2J' holds a control character*"},
        {FIELD_RESOURCE, "tape", "*write tape=1"},
        {FIELD_RESOURCE, "a=1,b=1,c=1,d=1,e=1,f=1,g=1,h=1,i=1", "the most is 8 kinds*"},
        {FIELD_REQUIRE, "Cpus >", "column 7: *"},
        {FIELD_ATTR, "big", "*write big=true"},
        {FIELD_ATTR, "Rank=1", "*use require or rank"},
        {FIELD_BEGIN, "2h", "'2h' is not a time*"},
        {FIELD_AFTER, "3,,4", "'' is not a job id*"},
        {FIELD_AFTER_EACH, "3.1", "*name the whole array"},
        {FIELD_RETRY_ON, "timeout", "*did you mean 'timed_out'?"},
        {FIELD_RETRY_ON, "cancelled", "unknown cause 'cancelled'*"},
        {FIELD_RETRY_ON, "9-256", "* from 9 to 255"},
        {FIELD_SIGNAL, "USR1", "*such as USR1@2m"},
        {FIELD_SIGNAL, "KILL@1m", "no program can catch KILL*"},
        {FIELD_UMASK, "099", "*such as 022"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Request) request = request_new();
        g_autoptr(GError) error = nullptr;
        g_assert_false(request_set(request, cases[i].field, cases[i].text, 0, &error));
        assert_message(error, cases[i].message);
    }
}

static void test_a_layer_changes_only_what_it_gives()
{
    g_autoptr(Request) job =
        request_of("{'cpus': 4, 'time': 60, 'resource': {'a': 1, 'b': 1}, "
                   "'after': [1, 2], 'hold': true, 'retries': 2, "
                   "'script': 'true', 'arguments': ['x'], 'attr': {'x': 1, 'y': 1}}");
    g_autoptr(Request) edit =
        request_of("{'cpus': 1, 'resource': {'b': 5}, 'after': [3], "
                   "'hold': false, 'retry_on': 7, 'command': ['date'], 'attr': 'y=z'}");
    request_override(job, edit);
    assert_request(job, FIELDS_ALL,
                   "{'cpus': 1, 'time': 60, 'resource': {'a': 1, 'b': 5}, 'attr': {'x': 1, 'y': "
                   "'z'}, 'after': ['3'], "
                   "'hold': false, 'retries': 2, 'retry_on': [7], 'command': ['date']}");
}

static void test_copies_share_the_environment_and_outlive_the_original()
{
    Request *original = request_of("{'queue': 'long', 'environment': {'A': 'b'}}");
    request_set_user(original, "ann");
    g_autoptr(Request) copy = request_copy(original);
    g_assert_true(copy->environment == original->environment);
    request_free(original);
    g_assert_cmpstr(copy->shape.user, ==, "ann");
    assert_request(copy, FIELDS_ALL, "{'queue': 'long', 'environment': ['A=b']}");
}

static void test_sizes_are_bounded()
{
    g_autoptr(Request) request = request_new();
    g_autofree char *huge = g_strnfill(SCRIPT_SIZE_MAX + 1, 'x');
    const char *words[] = {huge, nullptr};
    g_assert_false(request_set_words(request, FIELD_COMMAND, words, nullptr));
    g_assert_false(request_set_environment(request, words, nullptr));
    g_assert_false(request_set_script(request, huge, SCRIPT_SIZE_MAX + 1, nullptr));
    g_assert_false(request_set(request, FIELD_NAME, huge, 0, nullptr));
    g_assert_false(request_set(request, FIELD_OUTPUT, huge, 0, nullptr));
    g_assert_cmpuint(request->given, ==, 0);
    g_assert_true(request_set_script(request, huge, SCRIPT_SIZE_MAX, nullptr));
}

static void test_fields_must_make_sense_together()
{
    static const char *const cases[][2] = {
        {"{'command': []}", "there is nothing to run*"},
        {"{'command': ['']}", "*first word is empty"},
        {"{'command': ['a'], 'script': 'b'}", "*not both"},
        {"{'command': ['a'], 'arguments': ['b']}", "*are for a script*"},
        {"{'script': 'a', 'shell': true}", "--shell is for a command*"},
        {"{'command': ['a'], 'after_each': 1}", "--after-each is for an array*"},
        {"{'command': ['a'], 'retry_on': 1}", "--retry-on needs --retries*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Request) request = request_of(cases[i][0]);
        g_autoptr(GError) error = nullptr;
        g_assert_false(request_check(request, &error));
        assert_message(error, cases[i][1]);
    }
    g_autoptr(Request) sound = request_of("{'script': 'a', 'arguments': ['b']}");
    g_assert_true(request_check(sound, nullptr));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/request/every-field-has-one-row", test_every_field_has_one_row);
    g_test_add_func("/request/options-are-read-as-typed", test_options_are_read_as_typed);
    g_test_add_func("/request/bad-values-are-refused-with-a-remedy",
                    test_bad_values_are_refused_with_a_remedy);
    g_test_add_func("/request/a-layer-changes-only-what-it-gives",
                    test_a_layer_changes_only_what_it_gives);
    g_test_add_func("/request/copies-share-the-environment-and-outlive-the-original",
                    test_copies_share_the_environment_and_outlive_the_original);
    g_test_add_func("/request/sizes-are-bounded", test_sizes_are_bounded);
    g_test_add_func("/request/fields-must-make-sense-together",
                    test_fields_must_make_sense_together);
    return g_test_run();
}
