#include "base/text.h"

static void test_closest()
{
    const char *const known[] = {"policy", "backfill_depth", "mem", "time", "cpus", nullptr};
    g_assert_cmpstr(text_closest("polciy", known), ==, "policy");
    g_assert_cmpstr(text_closest("backfil-depth", known), ==, "backfill_depth");
    g_assert_cmpstr(text_closest("memory", known), ==, "mem");
    g_assert_cmpstr(text_closest("walltime", known), ==, "time");
    g_assert_null(text_closest("elephant", known));
    g_assert_null(text_closest("", known));
}

static void test_printable()
{
    g_autofree char *shown = text_printable("é\033[2J\n\xff");
    g_assert_cmpstr(shown, ==, "é\\x1b[2J\\x0a\\xff");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/text/closest", test_closest);
    g_test_add_func("/text/printable", test_printable);
    return g_test_run();
}
