#include "expr/formula.h"

#include <math.h>

static const char *const names[] = {"ncpus", "mem", "walltime", "user", "missing", nullptr};
static const FormulaInput inputs[] = {
    {.number = 8}, {.number = 50}, {.number = 3600}, {.text = "ann"}, {.number = NAN},
};

static double number_of(const char *text)
{
    g_autoptr(GError) error = nullptr;
    g_test_message("%s", text);
    g_autoptr(Formula) formula = formula_compile(text, names, nullptr, &error);
    g_assert_no_error(error);
    return formula_number(formula, inputs);
}

static void test_arithmetic_is_that_of_pbs()
{
    static const struct {
        const char *text;
        double number;
    } cases[] = {
        {"NCPUS * walltime + 1.", 28801},
        {"ceil(fabs(-ncpus*(mem/100.00)*sqrt(walltime)))", 240},
        {"pow(2, -(ncpus/4))", 0.25},
        {"2**-ncpus", 1.0 / 256},
        {"-2**2", -4},
        {"2**3**2", 512},
        {"pow(2, 64) / 2**63", 2},
        {"1/2 + size(user)/size({1, 2})", 2},
        {"-mem % 8", 6},
        {"walltime // 1000", 3},
        {"log(exp(2)) + log(8, 2) + log10(100) + floor(-0.5)", 6},
        {"user == \"ann\" && ncpus > 4", 1},
        {"-(user == \"ann\")", -1},
        {"max(ncpus, mem, 0.5) + min(1.5, 2) + max({1, 2})", 53.5},
        {"member(user, {\"bob\", \"ann\"}) ? {10, 20}[1] : 0", 20},
        {"regexp(\"^a\", user) + (ncpus =?= 8)", 2},
        {"missing ?: 3", 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpfloat_with_epsilon(number_of(cases[i].text), cases[i].number, 1e-9);
}

static void test_what_is_not_a_finite_number_is_nan()
{
    static const char *const cases[] = {
        "1/0",   "max(-1/0, 1)", "max(log(0), 1)", "sqrt(-1)",        "10**400",
        "1 % 0", "user",         "user + 1",       "max(missing, 1)",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_true(isnan(number_of(cases[i])));
}

static void test_a_formula_can_make_a_string()
{
    const char *source = "strcat(substr(user, 0, 2), ncpus)";
    g_autoptr(Formula) formula = formula_compile(source, names, nullptr, nullptr);
    g_autofree char *text = formula_string(formula, inputs);
    g_assert_cmpstr(text, ==, "an8");
    g_assert_cmpstr(formula_source(formula), ==, source);
    g_assert_true(formula_reads(formula, 0));
    g_assert_false(formula_reads(formula, 1));

    g_autoptr(Formula) number = formula_compile("mem", names, nullptr, nullptr);
    g_assert_null(formula_string(number, inputs));
}

static void test_slips_are_refused_when_compiled()
{
    static const struct {
        const char *text;
        size_t column;
        const char *message;
    } cases[] = {
        {"ncpus * waltime", 9, "unknown name 'waltime': did you mean 'walltime'?"},
        {"1 + sqrtt(mem)", 5, "unknown function 'sqrtt': did you mean 'sqrt'?"},
        {"pow(2)", 1, "pow takes 2 arguments"},
        {"log()", 1, "log takes 1 or 2 arguments"},
        {"max()", 1, "max takes at least 1 argument"},
        {"ncpus ^ 2", 7, "a formula cannot use '^': write a power as a ** b"},
        {"1 < ncpus < 4", 11, "comparisons do not chain: join them with &&"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;
        size_t column = 0;
        g_assert_null(formula_compile(cases[i].text, names, &column, &error));
        g_assert_cmpstr(error->message, ==, cases[i].message);
        g_assert_cmpuint(column, ==, cases[i].column);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/formula/arithmetic-is-that-of-pbs", test_arithmetic_is_that_of_pbs);
    g_test_add_func("/formula/what-is-not-a-finite-number-is-nan",
                    test_what_is_not_a_finite_number_is_nan);
    g_test_add_func("/formula/a-formula-can-make-a-string", test_a_formula_can_make_a_string);
    g_test_add_func("/formula/slips-are-refused-when-compiled",
                    test_slips_are_refused_when_compiled);
    return g_test_run();
}
