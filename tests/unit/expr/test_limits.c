#include "evaluation.h"

#define TOO_MUCH "the expression takes too many steps, or too much memory"
#define CIRCULAR "attributes refer to each other in a circle, or too deeply"

static char *repeat(const char *before, const char *middle, const char *after, int times)
{
    GString *text = g_string_new(nullptr);
    for (int i = 0; i < times; i++)
        g_string_append(text, before);
    g_string_append(text, middle);
    for (int i = 0; i < times; i++)
        g_string_append(text, after);
    return g_string_free(text, FALSE);
}

/* An ad in which a0 is `first`, and each later one is `step` with the one before in place of @. */
static char *chain(const char *first, const char *step, int length)
{
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "a0 = %s\n", first);
    for (int i = 1; i <= length; i++) {
        g_autofree char *previous = g_strdup_printf("a%d", i - 1);
        g_autoptr(GString) line = g_string_new(step);
        g_string_replace(line, "@", previous, 0);
        g_string_append_printf(text, "a%d = %s\n", i, line->str);
    }
    return g_string_free(text, FALSE);
}

static void assert_refused(const char *text, const char *message)
{
    g_autoptr(GError) error = nullptr;
    g_assert_null(expr_parse(text, nullptr, &error));
    g_assert_nonnull(strstr(error->message, message));
}

static void test_deep_nesting_is_refused()
{
    static const char *const shapes[][2] = {
        {"(", ")"},  {"{", "}"}, {"[a=", "]"}, {"f(", ")"},
        {"x[", "]"}, {"!", ""},  {"x?:", ""},  {"x?1:", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_autofree char *most = repeat(shapes[i][0], "1", shapes[i][1], EXPR_MAX_NESTING);
        g_free(evaluate_text(most, nullptr, nullptr));
        g_autofree char *more = repeat(shapes[i][0], "1", shapes[i][1], 100000);
        assert_refused(more, "nested more than 200 deep");
    }
}

static void test_long_text_is_refused()
{
    g_autofree char *most = repeat("", "1", "+1", EXPR_MAX_HEIGHT - 1);
    assert_gives(most, nullptr, nullptr, "2000");
    g_autofree char *sum = repeat("", "1", "+1", 100000);
    assert_refused(sum, "operators in a chain");
    g_autofree char *blanks = repeat(" ", "1", "", EXPR_MAX_TEXT);
    assert_refused(blanks, "longer than");

    g_autofree char *attributes = chain("1", "1", EXPR_MAX_ATTRIBUTES);
    g_autoptr(GError) error = nullptr;
    g_assert_null(ad_parse(attributes, &error));
    g_assert_cmpstr(error->message, ==, "line 10001, column 1: more than 10000 attributes");
}

static void test_a_circle_fails_the_whole_evaluation()
{
    assert_gives("isError(a) || true", "[a = TARGET.b]", "[b = TARGET.a]", CIRCULAR);
    assert_gives("a", "[a = countMatches(a, {[]})]", nullptr, CIRCULAR);
    g_autofree char *long_chain = chain("0", "@ + 1", 1000);
    assert_gives("a1000", long_chain, nullptr, "1000");
}

static void test_doubling_is_stopped()
{
    static const char *const doublings[][2] = {
        {"1", "@ + @"},
        {"\"x\"", "strcat(@, @)"},
        {"1", "{@, @}"},
        {"\"abc\"", "join(@, split(@, \"b\"))"},
        {"\"\\\\\"", "string({@})"},
        {"1", "evalInEachContext(@ + 0, {[], []})"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(doublings); i++) {
        g_autofree char *ad = chain(doublings[i][0], doublings[i][1], 64);
        assert_gives("isError(a4)", ad, nullptr, "false");
        assert_gives("isError(a64)", ad, nullptr, TOO_MUCH);
    }
}

static void test_slow_searches_are_stopped()
{
    g_autofree char *letters = repeat("a", "!b", "", 200);
    g_autofree char *these = repeat("a,", "", "", 100000), *those = repeat("b,", "", "", 100000);
    g_autofree char *ad =
        g_strdup_printf("[s = \"%s\"; a = \"%s\"; b = \"%s\"]", letters, these, those);
    assert_gives("regexp(\"a+!b\", s)", ad, nullptr, "true");
    assert_gives("regexp(\"(a+)+b\", s)", ad, nullptr, TOO_MUCH);
    assert_gives("regexp(\"[a,]*+[xy]\", a)", ad, nullptr, TOO_MUCH);
    assert_gives("stringListsIntersect(a, b)", ad, nullptr, TOO_MUCH);
}

static void test_a_failure_does_not_outlast_its_evaluation()
{
    g_autoptr(Ad) ad = ad_parse("[loop = {loop}; fine = strcat(1, 2)]", nullptr);
    g_autoptr(Evaluator) evaluator = evaluator_new();
    expr_evaluate(evaluator, ad_lookup(ad, "loop"), ad, nullptr);
    g_assert_cmpstr(evaluator_failure(evaluator), ==, CIRCULAR);
    g_assert_cmpstr(expr_evaluate(evaluator, ad_lookup(ad, "fine"), ad, nullptr).text, ==, "12");
    g_assert_null(evaluator_failure(evaluator));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/limits/deep-nesting-is-refused", test_deep_nesting_is_refused);
    g_test_add_func("/limits/long-text-is-refused", test_long_text_is_refused);
    g_test_add_func("/limits/a-circle-fails-the-whole-evaluation",
                    test_a_circle_fails_the_whole_evaluation);
    g_test_add_func("/limits/doubling-is-stopped", test_doubling_is_stopped);
    g_test_add_func("/limits/slow-searches-are-stopped", test_slow_searches_are_stopped);
    g_test_add_func("/limits/a-failure-does-not-outlast-its-evaluation",
                    test_a_failure_does_not_outlast_its_evaluation);
    return g_test_run();
}
