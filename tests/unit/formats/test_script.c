#include "expect.h"

#include "formats/script.h"

/* `warning` is a pattern for the only one, or null for none. */
static void expect(const char *text, const char *options, const char *warning)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = nullptr;
    g_autoptr(Request) request = script_parse("in/job.sh", text, strlen(text),
                                              &(ScriptReading){.warnings = warnings}, &error);
    g_assert_no_error(error);
    assert_request(request, FIELDS_ALL & ~FIELD_BIT(FIELD_SCRIPT), options);
    g_assert_cmpuint(warnings->len, ==, warning != nullptr);
    if (warning)
        assert_matches(warnings->pdata[0], warning);
}

static void test_directives_hold_options_as_typed()
{
    expect("#!/bin/sh\n"
           "#ROTA -c4 --mem=1K -t 1m   # a comment, isn't it\n"
           "\n"
           "  #rota\t--name 'two words' --hold -p -3\n"
           "#ROTA\n"
           "#ROTATE the logs\n"
           "#rota runs this\n"
           "##ROTA --gpus 1\n"
           "#ROTA --after 1 --after 2 -c 2\n"
           "true",
           "{'cpus': 2, 'mem': 1024, 'time': 60, 'priority': -3, 'name': 'two words', "
           "'after': ['1', '2'], 'hold': true}",
           nullptr);
}

static void test_directives_below_a_command_are_honoured_or_warned_about()
{
    expect("#!/bin/bash\nset -euo pipefail # strict\n#ROTA -c 2\ntrue\n",
           "{'cpus': 2, 'name': 'job.sh'}", nullptr);
    expect("#!/bin/sh\ncat > child.sh <<END\n#ROTA -c 2\nEND\n", "{'name': 'job.sh'}",
           "in/job.sh:3: this #ROTA line is ignored: * on line 2");
    expect("set -e; cat <<END\n#ROTA -c 2\nEND\n", "{'name': 'job.sh'}", "in/job.sh:2: *ignored*");
    expect("# ROTA -c 2\n", "{'name': 'job.sh'}", "in/job.sh:1: this is a comment*");
}

static void test_faults_name_the_line()
{
    static const char *const cases[][2] = {
        {"\n#ROTA --cpu 2", "job.sh:2: unknown option '--cpu': did you mean '--cpus'?"},
        {"#ROTA -z", "job.sh:1: unknown option '-z'*"},
        {"#ROTA --time 10", "job.sh:1: --time: '10' has no unit*"},
        {"#ROTA --name --hold", "job.sh:1: --name needs a value"},
        {"#ROTA --name two words", "job.sh:1: 'words' is not an option*"},
        {"#ROTA --name 'open", "job.sh:1: a quote is not closed*"},
        {"#!/bin/sh\r#ROTA -c 2\r", "job.sh: its lines end in CR*"},
        {"", "job.sh: the script is empty"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;
        g_assert_null(
            script_parse("job.sh", cases[i][0], strlen(cases[i][0]), &(ScriptReading){}, &error));
        assert_message(error, cases[i][1]);
    }
}

static void test_a_script_from_windows_runs_and_any_other_is_untouched()
{
    const char windows[] = "\xef\xbb\xbf#!/bin/sh\r\n#ROTA -c 2\r\n";
    g_autoptr(Request) mended =
        script_parse("-", windows, sizeof windows - 1, &(ScriptReading){}, nullptr);
    assert_request(mended, FIELDS_ALL,
                   "{'cpus': 2, 'name': 'stdin', 'script': '#!/bin/sh\\n#ROTA -c 2\\n'}");

    const char archive[] = "#!/bin/sh\nexit\n\x1f\x8b\0\r\n\xff";
    g_autoptr(Request) kept =
        script_parse("-", archive, sizeof archive - 1, &(ScriptReading){}, nullptr);
    g_assert_cmpmem(g_bytes_get_data(kept->script, nullptr), g_bytes_get_size(kept->script),
                    archive, sizeof archive - 1);
}

static void test_what_is_no_script_is_refused()
{
    static const char *const cases[][2] = {
        {"/bin/true", "*put -- before it"},
        {"/dev/zero", "*the most is 4M"},
        {"/", "cannot read /: *"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;
        g_assert_null(script_load(cases[i][0], &(ScriptReading){}, &error));
        assert_message(error, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/script/directives-hold-options-as-typed",
                    test_directives_hold_options_as_typed);
    g_test_add_func("/script/directives-below-a-command-are-honoured-or-warned-about",
                    test_directives_below_a_command_are_honoured_or_warned_about);
    g_test_add_func("/script/faults-name-the-line", test_faults_name_the_line);
    g_test_add_func("/script/a-script-from-windows-runs-and-any-other-is-untouched",
                    test_a_script_from_windows_runs_and_any_other_is_untouched);
    g_test_add_func("/script/what-is-no-script-is-refused", test_what_is_no_script_is_refused);
    return g_test_run();
}
