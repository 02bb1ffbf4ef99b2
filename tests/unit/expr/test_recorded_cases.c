/* Holds the evaluator to the answers of HTCondor's own library, recorded in $ROTA_TEST_DATA. */
#include "base/json.h"
#include "expr/expr.h"

#include <math.h>

static const char *field(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static bool agrees(Value value, const json_t *answer)
{
    const json_t *expected = json_object_get(answer, "value");
    if (!g_str_equal(value_type_name(value.type), field(answer, "type")))
        return false;
    switch (value.type) {
    case VALUE_BOOLEAN:
        return value.integer == json_is_true(expected);
    case VALUE_INTEGER:
        return value.integer == json_integer_value(expected);
    case VALUE_REAL:
        return fabs(value.real - json_number_value(expected)) <= 1e-12 * fabs(value.real);
    case VALUE_STRING:
        return g_str_equal(value.text, json_string_value(expected));
    case VALUE_LIST:
        for (size_t i = 0; i < MIN(value.length, json_array_size(expected)); i++)
            if (!agrees(value.items[i], json_array_get(expected, i)))
                return false;
        return value.length == json_array_size(expected);
    default:
        return json_is_null(expected);
    }
}

static void check_case(Evaluator *evaluator, const char *line)
{
    g_autoptr(json_t) record = json_loads(line, 0, nullptr);
    g_assert_nonnull(record);
    g_autoptr(Ad) my = ad_parse(field(record, "my"), nullptr);
    g_autoptr(Ad) target = ad_parse(field(record, "target"), nullptr);
    g_autoptr(Expr) expr = expr_parse(field(record, "expr"), nullptr, nullptr);
    if (!my || !target || !expr || !agrees(expr_evaluate(evaluator, expr, my, target), record)) {
        g_test_message("disagrees: %s", line);
        g_test_fail();
    }
}

static void test_every_recorded_case_agrees()
{
    const char *folder = g_getenv("ROTA_TEST_DATA");
    if (!folder) {
        g_test_skip("needs the recorded cases in $ROTA_TEST_DATA");
        return;
    }
    g_autofree char *path = g_build_filename(folder, "reference", "classad-cases.jsonl", nullptr);
    g_autofree char *text = nullptr;
    g_assert_true(g_file_get_contents(path, &text, nullptr, nullptr));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    g_assert_cmpuint(g_strv_length(lines), >=, 1503);

    g_autoptr(Evaluator) evaluator = evaluator_new();
    for (char **line = lines; *line; line++)
        check_case(evaluator, *line);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/recorded/every-case-agrees", test_every_recorded_case_agrees);
    return g_test_run();
}
