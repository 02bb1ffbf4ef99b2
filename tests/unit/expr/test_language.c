#include "evaluation.h"

static const char job[] = "[Cpus = 2; Want = TARGET.Spare; Gpu = [Mem = Cpus * 8; Host = Name; "
                          "Peer = TARGET.Name; Up = parent.Cpus; Cpus = 3]; Cards = {[Mem = 4], "
                          "[Mem = 40]}; Big = Mem > 8]";
static const char machine[] = "[Name = \"n1\"; Cpus = 16; Spare = Cpus - TARGET.Cpus]";

static void test_tokens()
{
    static const char *const cases[][2] = {
        {".5 + 1e3", "1000.5"},
        {"-9223372036854775808", "-9223372036854775808"},
        {"\"a\\tb\\101\\q\" \"c\"", "\"a\\tbAqc\""},
        {"TRUE /* a comment */ isnt Undefined // another", "true"},
        {"['a b' = 1].'A B'", "1"},
        {"0.1 + 0.2", "0.30000000000000004"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_gives(cases[i][0], nullptr, nullptr, cases[i][1]);
}

static void test_operators()
{
    static const char *const cases[][2] = {
        {"1 + 2 * 3 - -7 / 2", "10"},
        {"1 ?: 2 + 3", "4"},
        {"1 ? : 2 + 3", "1"},
        {"x ?: -1", "-1"},
        {"error ?: 1", "error"},
        {"false ? 1 : true ? 2 : 3", "2"},
        {"undefined ? 1 : 2", "undefined"},
        {"true + true", "2"},
        {"-true", "error"},
        {"undefined + \"a\"", "undefined"},
        {"undefined + error", "error"},
        {"-7 % 2", "-1"},
        {"1.5 % 2", "error"},
        {"1 / 0", "error"},
        {"1.0 / 0", "error"},
        {"-1.0 / 0", "real(\"-INF\")"},
        {"9223372036854775807 + 1", "-9223372036854775808"},
        {"-9223372036854775808 / -1", "-9223372036854775808"},
        {"-9223372036854775808 % -1", "0"},
        {"{-8 >> 1, -8 >>> 60, 1 << 4, 6 & 3 | 8 ^ 1, ~0}", "{-4, 15, 16, 11, -1}"},
        {"{\"a\" == \"A\", \"a\" =?= \"A\", 1 =?= 1.0, error is error}",
         "{true, false, false, true}"},
        {"{\"a\" < 1, {1} =?= {1}}", "{error, error}"},
        {"{x && false, x && true, x || true, x || error}", "{false, undefined, true, error}"},
        {"{false && error, \"a\" || true, !0.5}", "{false, error, false}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_gives(cases[i][0], nullptr, nullptr, cases[i][1]);
}

static void test_scopes()
{
    static const char *const cases[][2] = {
        {"{cpus, MY.Cpus, TARGET.CPUS, Name, MY.Name}", "{2, 2, 16, \"n1\", undefined}"},
        {"Want", "14"},
        {"{Gpu.Mem, Gpu.Host, Gpu.Peer, Gpu.Up}", "{24, undefined, \"n1\", 2}"},
        {"{Gpu.Want, Gpu[\"Want\"], Gpu[\"mem\"]}", "{14, undefined, 24}"},
        {"Cards.Mem", "{4, 40}"},
        {"{Cards[1].Mem, Cards[2], Cards[-1], Nope.x, Cpus.x}",
         "{40, error, error, undefined, error}"},
        {"{countMatches(Big, Cards), evalInEachContext(Mem * Cpus, Cards)}", "{1, {8, 80}}"},
        {"[a = 1; A = 2;]", "[a = 2]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_gives(cases[i][0], job, machine, cases[i][1]);
}

static void test_builtins()
{
    static const char *const cases[][2] = {
        {"{nope(1), size(), ifThenElse(1, 2, error)}", "{error, error, 2}"},
        {"{int(\"-3.9x\"), int(\"x\"), int(1e30), real(true)}", "{-3, error, error, 1.0}"},
        {"{bool(\"TRUE\"), bool(\"yes\"), bool(2)}", "{true, undefined, true}"},
        {"{round(2.5), floor(\"-0.5\"), ceiling(0.1), floor(x)}", "{2, -1, 1, error}"},
        {"{pow(2, 10), pow(2, -1)}", "{1024, 0.5}"},
        {"{quantize(9, 4), quantize(3, {1, 4}), quantize(9.5, {1, 4})}", "{12, 4, 12.0}"},
        {"{sum({1, x, 2}), avg({1, 2}), max({3, 1.5}), min({})}", "{3, 1.5, 3.0, undefined}"},
        {"strcat(\"a\", 1, true, 0.5, {1, 2})", "\"a1true5.000000000000000E-01{ 1,2 }\""},
        {"{join(\"-\", \"a\", x, 1), join({1, 2}), toUpper(\"a1\")}", "{\"a-1\", \"12\", \"A1\"}"},
        {"{substr(\"abcde\", -3, 2), substr(\"abcde\", 1, -1), substr(\"a\", 9)}",
         "{\"cd\", \"bcd\", \"\"}"},
        {"{strcmp(\"b\", \"A\"), stricmp(\"a\", \"A\"), versioncmp(\"1.9\", \"1.10\")}",
         "{1, 0, -1}"},
        {"{versionGE(\"5.14\", \"5.4\"), version_in_range(\"2\", \"1\", \"2\")}", "{true, true}"},
        {"{regexp(\"^A\", \"ab\", \"i\"), regexp(\"(\", \"a\"), regexp(toLower(\"B\"), \"ab\")}",
         "{true, error, true}"},
        {"{regexpMember(\"b$\", {\"a\", \"ab\"}), regexpMember(\"b\", {\"a\", x})}",
         "{true, undefined}"},
        {"{split(\"a,,b c\"), splitUserName(\"a@b@c\")}",
         "{{\"a\", \"\", \"b\", \"c\"}, {\"a\", \"b@c\"}}"},
        {"splitSlotName(\"n1\")", "{\"\", \"n1\"}"},
        {"{member(\"A\", {1, \"a\"}), identicalMember(\"A\", {\"a\"})}", "{true, false}"},
        {"{anyCompare(\"<\", {3, 1}, 2), allCompare(\"<\", {3, 1}, 2)}", "{true, false}"},
        {"{stringListMember(\"B\", \"a, b\"), stringListIMember(\"B\", \"a; b\", \";\")}",
         "{false, true}"},
        {"{stringListSize(\"a,,b c\"), stringListAvg(\"1,2\"), stringListMax(\"-3,-1\")}",
         "{3, 1, -1}"},
        {"{stringListsIntersect(\"a,b\", \"b\"), stringListSubsetMatch(\"a,b\", \"b\")}",
         "{true, false}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_gives(cases[i][0], nullptr, nullptr, cases[i][1]);
}

static void test_errors_point_at_the_column()
{
    static const struct {
        const char *text;
        size_t column;
        const char *message;
    } cases[] = {
        {"", 1, "expected a value, but the text ends"},
        {"(1 + 2", 7, "expected ')'"},
        {"a = 1", 3, "compare with =="},
        {"\"é\" + #", 7, "unexpected character '#'"},
        {"a \033", 3, "unexpected character '\\x1b'"},
        {"x > 2K", 5, "malformed number"},
        {"1.", 1, "malformed number"},
        {"010", 1, "cannot begin with 0"},
        {"9223372036854775808", 1, "too large"},
        {"{1, }", 5, "expected a value"},
        {"x ?: -y", 6, "expected a value"},
        {"x + \"a\\", 5, "never closed"},
        {"x /* y", 3, "never closed"},
        {"\"a\\0\"", 3, "NUL"},
        {"2 ** 3", 3, "use pow"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;
        size_t column = 0;
        g_test_message("%s", cases[i].message);
        g_assert_null(expr_parse(cases[i].text, &column, &error));
        g_assert_nonnull(strstr(error->message, cases[i].message));
        g_assert_cmpuint(column, ==, cases[i].column);
    }
}

static void test_time_comes_from_the_caller()
{
    g_autoptr(Expr) expr = expr_parse("time() + CurrentTime", nullptr, nullptr);
    g_autoptr(Evaluator) evaluator = evaluator_new();
    g_assert_cmpint(expr_evaluate(evaluator, expr, nullptr, nullptr).type, ==, VALUE_UNDEFINED);
    evaluator_set_time(evaluator, 21);
    g_assert_cmpint(expr_evaluate(evaluator, expr, nullptr, nullptr).integer, ==, 42);
}

/* Most of these do not parse. The rest must print as something that means the same. */
static void test_printing_keeps_the_meaning_of_random_text()
{
    static const char *const pieces[] = {
        "1",           "-2",   "0.5", "\"a\\n\"", "Cpus", "Gpu",   "Cards", "'x y'", "true",
        "TARGET.Cpus", "(",    ")",   "(",        ")",    "{",     "}",     "[",     "]",
        ",",           ".Mem", "-",   "+",        "*",    "!",     "<",     "==",    "&&",
        "||",          ">>",   "?:",  "?",        ":",    "size(", "[a=",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int parsed = 0; parsed < 2000;) {
        g_autoptr(GString) text = g_string_new(nullptr);
        for (int left = g_rand_int_range(random, 3, 9); left > 0; left--)
            g_string_append_printf(text, "%s ",
                                   pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(Expr) expr = expr_parse(text->str, nullptr, nullptr);
        if (!expr)
            continue;
        parsed++;
        g_autofree char *printed = expr_to_text(expr);
        g_autofree char *value = evaluate_text(text->str, job, machine);
        assert_gives(printed, job, machine, value);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/language/tokens", test_tokens);
    g_test_add_func("/language/operators", test_operators);
    g_test_add_func("/language/scopes", test_scopes);
    g_test_add_func("/language/builtins", test_builtins);
    g_test_add_func("/language/errors-point-at-the-column", test_errors_point_at_the_column);
    g_test_add_func("/language/time-comes-from-the-caller", test_time_comes_from_the_caller);
    g_test_add_func("/language/printing-keeps-the-meaning-of-random-text",
                    test_printing_keeps_the_meaning_of_random_text);
    return g_test_run();
}
