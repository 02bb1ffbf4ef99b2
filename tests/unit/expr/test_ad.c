#include "evaluation.h"

static void test_old_syntax_reads_as_people_save_it()
{
    g_autoptr(Ad) ad = ad_parse("\xef\xbb\xbf# it's a node\r\n\r\n  Cpus = 4 \r\n"
                                "Dir = \"C:\\new\\\"\r\nSaid = \"\\\"hi\\\" \"\nTwice = cpus * 2",
                                nullptr);
    g_autofree char *text = ad_to_text(ad);
    g_assert_cmpstr(
        text, ==, "[Cpus = 4; Dir = \"C:\\\\new\\\\\"; Said = \"\\\"hi\\\" \"; Twice = cpus * 2]");
}

static void test_errors_give_line_and_column()
{
    static const char *const cases[][2] = {
        {"a = 1\r\nb = 2 +\r\nc = 3", "line 2, column 8: expected a value, but the text ends"},
        {"[a = 1\n b = 2]", "line 2, column 2: expected ';' or ']', but found 'b'"},
        {"[a = 1] b", "line 1, column 9: expected nothing after the ad, but found 'b'"},
        {"\n@", "line 2, column 1: unexpected character '@'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;
        g_assert_null(ad_parse(cases[i][0], &error));
        g_assert_cmpstr(error->message, ==, cases[i][1]);
    }
}

static void test_an_ad_built_in_code_keeps_copies()
{
    g_autoptr(Ad) ad = ad_new();
    for (int i = 0; i < 300; i++) {
        g_autofree char *name = g_strdup_printf("Slot%d", i);
        ad_set(ad, name, value_list((Value[]){value_string(name), value_integer(i)}, 2));
    }
    ad_set(ad, "SLOT7", value_real(1));
    g_assert_true(ad_set_expression(ad, "Both", "{slot7, slot299}", nullptr, nullptr));
    g_assert_false(ad_set_expression(ad, "Both", "1 +", nullptr, nullptr));
    g_assert_null(ad_lookup(ad, "slot300"));

    g_autoptr(Evaluator) evaluator = evaluator_new();
    g_autofree char *text =
        value_to_text(expr_evaluate(evaluator, ad_lookup(ad, "both"), ad, nullptr));
    g_assert_cmpstr(text, ==, "{1.0, {\"Slot299\", 299}}");
}

static void test_a_match_needs_both_requirements_true()
{
    static const struct {
        const char *machine;
        bool matches;
    } cases[] = {
        {"[Cpus = 8; Requirements = Owner == \"ann\"]", true},
        {"[Cpus = 8; requirements = 1]", true},
        {"[Cpus = 2; Requirements = true]", false},
        {"[Cpus = 8; Requirements = Owner == \"bob\"]", false},
        {"[Cpus = 8; Requirements = Missing]", false},
        {"[Cpus = 8; Requirements = isError(Loop); Loop = Loop]", false},
        {"[Cpus = 8]", false},
    };
    g_autoptr(Ad) job = ad_parse("[Owner = \"ann\"; Requirements = TARGET.Cpus >= 4]", nullptr);
    g_autoptr(Evaluator) evaluator = evaluator_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Ad) machine = ad_parse(cases[i].machine, nullptr);
        g_assert_cmpint(ads_match(evaluator, job, machine), ==, cases[i].matches);
        g_assert_cmpint(ads_match(evaluator, machine, job), ==, cases[i].matches);
    }
}

static void test_clauses_are_listed()
{
    g_autoptr(Expr) expr = expr_parse("a && (b || c && d) && (e && f)", nullptr, nullptr);
    g_autoptr(GPtrArray) clauses = expr_clauses(expr);
    g_assert_cmpuint(clauses->len, ==, 4);
    g_autofree char *second = expr_to_text(clauses->pdata[1]);
    g_assert_cmpstr(second, ==, "b || c && d");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/ad/old-syntax-reads-as-people-save-it",
                    test_old_syntax_reads_as_people_save_it);
    g_test_add_func("/ad/errors-give-line-and-column", test_errors_give_line_and_column);
    g_test_add_func("/ad/an-ad-built-in-code-keeps-copies", test_an_ad_built_in_code_keeps_copies);
    g_test_add_func("/ad/a-match-needs-both-requirements-true",
                    test_a_match_needs_both_requirements_true);
    g_test_add_func("/ad/clauses-are-listed", test_clauses_are_listed);
    return g_test_run();
}
