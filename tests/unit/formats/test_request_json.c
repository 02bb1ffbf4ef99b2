#include "expect.h"

static void test_every_field_comes_back()
{
    const char *all =
        "{'cpus': 2, 'mem': 4096, 'gpus': 1, 'gpu_mem': 512, 'nodes': 3, 'time': 1.5, "
        "'resource': {'tape': 2}, 'queue': 'q', 'account': 'lab', 'reservation': 'class', "
        "'require': 'Cpus > 1', 'rank': 'Memory', 'attr': {'a': 1, 'B': 'x', 'c': {'expression': "
        "'a + 1'}}, "
        "'holds': 1024, 'deadline': 1900000000, "
        "'priority': -1, 'name': 'a,b', 'output': 'o', 'error': 'e', 'directory': '/d', "
        "'shell': true, 'image': '/i', 'array': '1-9:2%3', 'after': ['1', '2.3'], "
        "'after_any': ['4'], 'after_fail': ['5'], 'after_each': ['6'], 'begin': 1800000000.25, "
        "'hold': true, 'retries': 3, 'retry_on': [75, 'lost'], 'signal': 'TERM@1m', "
        "'on_end': 'date', 'key': 'k', 'command': ['a', ''], 'script': 's', 'arguments': [], "
        "'prologue': 'cd', 'environment': ['A=b'], 'variables': ['B=%j'], 'origin': 'x', "
        "'umask': '027', 'rlimits': {'core': 'unlimited', 'nofile': 64}, 'submitted_from': 9}";
    g_autoptr(Request) request = request_of(all);
    g_assert_cmphex(request->given, ==, FIELDS_ALL);
    assert_request(request, FIELDS_ALL, all);
    assert_request(request, FIELD_BIT(FIELD_KEY), "{'key': 'k'}");
}

static void test_values_may_be_spelt_in_other_ways()
{
    static const char *const cases[][2] = {
        {"{'cpus': '4', 'mem': '1K', 'time': '2m'}", "{'cpus': 4, 'mem': 1024, 'time': 120}"},
        {"{'cpus': 4.0, 'mem': 1e3, 'time': null}", "{'cpus': 4, 'mem': 1000}"},
        {"{'after': [3, '4', '5.1']}", "{'after': ['3', '4', '5.1']}"},
        {"{'after': 3, 'after_any': '4,5', 'after_fail': []}",
         "{'after': ['3'], 'after_any': ['4', '5']}"},
        {"{'account': 1234, 'command': ['sleep', 5]}",
         "{'account': '1234', 'command': ['sleep', '5']}"},
        {"{'attrs': {'s': '5', 'n': -5, 'r': 1.5, 't': true, 'e': '(x'}}",
         "{'attr': {'s': '5', 'n': -5, 'r': 1.5, 't': true, 'e': '(x'}}"},
        {"{'attr': ['a=5', 'b = x, y', 'A=6']}", "{'attr': {'a': 6, 'b': 'x, y'}}"},
        {"{'resource': ['a=1', 'b=2']}", "{'resource': {'a': 1, 'b': 2}}"},
        {"{'environment': {'A': 'b=c', 'N': 1}}", "{'environment': ['A=b=c', 'N=1']}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Request) request = request_of(cases[i][0]);
        assert_request(request, FIELDS_ALL, cases[i][1]);
    }
}

static void test_faults_name_the_key()
{
    static const char *const cases[][2] = {
        {"[]", "a request must be a JSON object"},
        {"{'cpu': 1}", "unknown key 'cpu': did you mean 'cpus'?"},
        {"{'after-any': 1}", "*did you mean 'after_any'?"},
        {"{'user': 'root'}", "a request cannot set 'user'*"},
        {"{'cpus': 1.5}", "'cpus': 1.5 is not a whole number"},
        {"{'cpus': true}", "'cpus': expected a number"},
        {"{'nodes': 4294967297}", "'nodes': it must be from 1 to 1000000"},
        {"{'time': 1e300}", "'time': it must be from *"},
        {"{'mem': -1}", "'mem': it must be from 0B to 1P"},
        {"{'mem': '4'}", "'mem': '4' has no unit*"},
        {"{'after': [7.10]}", "'after': expected a string"},
        {"{'hold': 'no'}", "'hold': expected true or false"},
        {"{'umask': 22}", "'umask': expected a string such as \"022\""},
        {"{'command': 'echo hi'}", "'command': expected a list*"},
        {"{'command': ['a', null]}", "'command': item 2: expected a string"},
        {"{'command': ['a\\u0000b']}", "*may not hold a NUL byte"},
        {"{'directory': {'base64': 'YQBi'}}", "*may not hold a NUL byte"},
        {"{'script': {'base64': 'Y!Q=='}}", "'script': it is not valid base64"},
        {"{'environment': {'A=': 'b'}}", "*not the name of a variable"},
        {"{'rlimits': {'nofiles': 1}}", "*did you mean 'nofile'?"},
        {"{'rlimits': {'core': -1}}", "*must be a number or \"unlimited\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;
        g_assert_null(try_request(cases[i][0], &error));
        assert_message(error, cases[i][1]);
    }
}

static void test_the_callers_keys_are_left_alone()
{
    g_autoptr(json_t) object = json_pack("{sssi}", "user", "ann", "cpus", 2);
    g_autoptr(Request) request =
        request_from_json(object, (const char *[]){"user", nullptr}, 0, nullptr);
    g_assert_null(request->shape.user);
    assert_request(request, FIELDS_ALL, "{'cpus': 2}");
}

static char *random_bytes(GRand *random, int least)
{
    static const char *const pieces[] = {"a",  " ",    "\"",   "\\",       ",",           "=",
                                         "\n", "\x1b", "\xff", "\xc3\xa9", "\xed\xa0\x80"};
    GString *text = g_string_new(nullptr);
    for (int i = g_rand_int_range(random, least, 8); i > 0; i--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(text, FALSE);
}

static void test_arguments_environment_and_paths_survive_byte_for_byte()
{
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    for (int round = 0; round < 2000; round++) {
        g_autofree char *one = random_bytes(random, 0), *other = random_bytes(random, 1);
        const char *words[] = {one, other, nullptr};
        g_autoptr(Request) sent = request_new();
        g_assert_true(request_set_script(sent, one, strlen(one) + (size_t)round % 2, nullptr) &&
                      request_set_words(sent, FIELD_ARGUMENTS, words, nullptr) &&
                      request_set_environment(sent, words, nullptr) &&
                      request_set(sent, FIELD_DIRECTORY, other, 0, nullptr));
        g_autoptr(json_t) object = request_to_json(sent, FIELDS_ALL);
        g_assert_cmpint(json_is_string(json_object_get(object, "directory")), ==,
                        g_utf8_validate(other, -1, nullptr));

        g_autofree char *text = json_dumps(object, 0);
        g_autoptr(json_t) parsed = json_loads(text, 0, nullptr);
        g_autoptr(Request) received = request_from_json(parsed, nullptr, 0, nullptr);
        g_autofree const char **variables = environment_list(received->environment);
        g_assert_cmpstrv(received->arguments, words);
        g_assert_cmpstrv(variables, words);
        g_assert_cmpstr(received->directory, ==, other);
        g_assert_true(g_bytes_equal(received->script, sent->script));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/request_json/every-field-comes-back", test_every_field_comes_back);
    g_test_add_func("/request_json/values-may-be-spelt-in-other-ways",
                    test_values_may_be_spelt_in_other_ways);
    g_test_add_func("/request_json/faults-name-the-key", test_faults_name_the_key);
    g_test_add_func("/request_json/the-callers-keys-are-left-alone",
                    test_the_callers_keys_are_left_alone);
    g_test_add_func("/request_json/arguments-environment-and-paths-survive-byte-for-byte",
                    test_arguments_environment_and_paths_survive_byte_for_byte);
    return g_test_run();
}
