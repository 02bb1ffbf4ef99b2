#include "fixture.h"

static const Shape *shape_at(const Workload *workload, size_t place)
{
    return workload->shapes->pdata[workload_job(workload, place)->shape];
}

/* "id/user/submit/runtime/cpus/limit" for each job. */
static void assert_reads_as(const char *text, const char *expected)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(Workload) workload = workload_from_text(text, &error);
    g_assert_no_error(error);
    g_autoptr(GString) seen = g_string_new(nullptr);
    for (guint i = 0; i < workload->jobs->len; i++) {
        const WorkloadJob *job = workload_job(workload, i);
        const Shape *shape = shape_at(workload, i);
        g_string_append_printf(seen, "%s%s/%s/%s/%s/%d/%s", i > 0 ? " " : "", job->id, shape->user,
                               duration_text(job->submit).text, duration_text(job->runtime).text,
                               (int)shape->cpus, duration_text(shape->limit).text);
    }
    g_assert_cmpstr(seen->str, ==, expected);
}

static void test_swf_fields()
{
    assert_reads_as("7 1 -1 2 3 -1 -1 4 5 -1 1 42 1 1 1 1 -1 -1\n", "7/42/1s/2s/4/5s");
    assert_reads_as("7 1 -1 2 3 -1 -1 -1 -1", "7/unknown/1s/2s/3/2s");
    assert_reads_as("007 -0.5 -1 2.9 3. 1e+06 x +4.0 5.5 -1 1 -1", "7/unknown/0s/2s/4/5s");
    assert_reads_as("1 0 0 0.9 1 0 0 1 5\n2 0 0 9 1 0 0 1 4294967295", "2/unknown/0s/9s/1/36500d");
}

static void test_swf_as_editors_save_it()
{
    assert_reads_as(
        "\xef\xbb\xbf\r\n ; a log\r\n\r\n\t7\t1\t0\t2\t3\t0\t0\t4\t5\t0\t1\tann \r\n \r\n",
        "7/ann/1s/2s/4/5s");
}

static void test_swf_machine_size()
{
    const struct {
        const char *header;
        int64_t cpus;
    } cases[] = {
        {"; MaxNodes: 9\n; Note: MaxProcs: 3\n; MaxProcs: 18 (2 a node)\n; MaxProcs: 5\n", 18},
        {";maxprocs : 4\n", 4},
        {"; MaxProcs: -1\n; MaxNodes: 9\n", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Workload) workload = workload_from_text(cases[i].header, nullptr);
        g_assert_cmpint(workload->cpus, ==, cases[i].cpus);
    }
}

static void test_order_is_by_submit_then_by_line()
{
    const char *log =
        "3 9 0 1 1 0 0 1 1\n2 5 0 1 1 0 0 1 1\n3 5 0 1 1 0 0 2 1\n1 5 0 1 1 0 0 1 1\n";
    assert_reads_as(log, "2/unknown/5s/1s/1/1s 3/unknown/5s/1s/2/1s 1/unknown/5s/1s/1/1s "
                         "3/unknown/9s/1s/1/1s");
    g_autoptr(Workload) workload = workload_from_text(log, nullptr);
    g_assert_cmpuint(workload->shapes->len, ==, 2);
}

static void test_json_fields()
{
    assert_reads_as("{\"id\": \"a\", \"user\": 5, \"submit\": 0.25, \"runtime\": \"1m\"}\n"
                    "{\"id\": 2.0, \"user\": \"ann\", \"submit\": 1, \"runtime\": 0, \"time\": 9}\n"
                    "{\"submit\": 2, \"runtime\": 3, \"cpus\": 4, \"time\": null}",
                    "a/5/0.25s/1m/1/none 2/ann/1s/0s/1/9s 3/unknown/2s/3s/4/none");
}

static void test_parents_are_found_after_sorting()
{
    g_autoptr(Workload) workload = workload_from_text(
        "{\"id\": 1, \"submit\": 9, \"runtime\": 1, \"after\": [\"a.3\", \"a.2\"]}\n"
        "{\"id\": \"a\", \"submit\": 0, \"runtime\": 1, \"array\": \"1-3\"}\n"
        "{\"id\": \"a.2\", \"submit\": 1, \"runtime\": 1}\n",
        nullptr);
    const WorkloadJob *child = workload_job(workload, 2);
    g_assert_cmpuint(child->first_row, ==, 4);
    auto element = job_ref_text(child->details->after[0].on.parent);
    auto whole = job_ref_text(child->details->after[1].on.parent);
    g_assert_cmpstr(element.text, ==, "1.3");
    g_assert_cmpstr(whole.text, ==, "2");
}

#define JOB(more) "{\"submit\": 0, \"runtime\": 1" more "}\n"
#define VAST JOB(", \"array\": \"1-10000000\"")

static void test_errors_give_line_and_cause()
{
    const char *const cases[][2] = {
        {"\n \n", "*.log is empty*"},
        {"\nOur jobs\n", "*.log:2: 'Our jobs' does not begin a workload*"},
        {"; MaxProcs: 1\r1 0 0 5 1 0 0 1 5\r", "*.log:1: *carriage return*"},
        {";\n1 0 0 5 1\n", "*.log:2: a job needs 9 fields, and this line has 5*"},
        {"1 0 0 1e3 1 0 0 1 1\n", "*.log:1: field 4, the run time, is '1e3'*"},
        {"1,0,0,5,1,0,0,1,1\n", "*.log:1: field 1*blanks between fields*"},
        {"1 0 0 5 1 0 0 18446744073709551617 1\n", "*.log:1: field 8*"},
        {"1 1700000000000 0 5 1 0 0 1 1\n", "*.log:1: the submit time*in seconds"},
        {JOB("") "{\"submit\": 0,\n", "*.log:2:*"},
        {JOB("") "{}\r{}", "*.log:2:*carriage return alone*"},
        {JOB(", \"id\": \"\\u0000\""), "*.log:1:*may not hold a NUL*"},
        {"{\"submit\": 0}", "*.log:1: runtime is missing*"},
        {"{\"sumbit\": 0, \"runtime\": 1}", "*.log:1: *did you mean 'submit'*"},
        {"{\"submit\": -1, \"runtime\": 1}", "*.log:1: submit: write a number*"},
        {"{\"submit\": 0, \"runtime\": 1e300}", "*.log:1: runtime: write a number*"},
        {JOB(", \"id\": 1.5"), "*.log:1: id: *"},
        {JOB(", \"exit_code\": 256"), "*.log:1: exit_code: *"},
        {JOB("") JOB(", \"after\": [9]") JOB(""), "*.log:2: the parent '9' is not in the*"},
        {JOB(", \"after\": [1]"), "*.log:1: the parent '1' is not submitted before*"},
        {JOB("") JOB(", \"id\": 1") JOB(", \"after\": 1"), "*.log:3: *several jobs*"},
        {JOB("") JOB(", \"after\": \"1.0\""), "*.log:2: *not an element*"},
        {JOB("") JOB(", \"after_each\": 1"), "*.log:2: *same indexes*"},
        {VAST VAST VAST VAST VAST VAST, "*.log:6: *replay it in parts"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;
        g_assert_null(workload_from_text(cases[i][0], &error));
        if (!g_pattern_match_simple(cases[i][1], error->message))
            g_test_fail_printf("'%s' does not match '%s'", error->message, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/workload/swf/fields", test_swf_fields);
    g_test_add_func("/workload/swf/as-editors-save-it", test_swf_as_editors_save_it);
    g_test_add_func("/workload/swf/machine-size", test_swf_machine_size);
    g_test_add_func("/workload/order", test_order_is_by_submit_then_by_line);
    g_test_add_func("/workload/json/fields", test_json_fields);
    g_test_add_func("/workload/json/parents", test_parents_are_found_after_sorting);
    g_test_add_func("/workload/errors", test_errors_give_line_and_cause);
    return g_test_run();
}
