#include "compat/condor/report.h"

#include "base/text.h"
#include "cli/output.h"
#include "cli/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

/* ---- Ads ---- */

void ad_put_expression(json_t *ad, const char *name, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : nullptr;
    if (text)
        json_object_set_new(ad, name, json_string(valid));
}

void ad_put_string(json_t *ad, const char *name, const char *text)
{
    g_autofree char *quoted = text ? value_to_text(value_string(text)) : nullptr;
    ad_put_expression(ad, name, quoted);
}

void ad_put_integer(json_t *ad, const char *name, int64_t number)
{
    json_object_set_new(ad, name, json_sprintf("%" PRId64, number));
}

static const char *expression_at(json_t *ad, const char *name)
{
    for (void *at = json_object_iter(ad); at; at = json_object_iter_next(ad, at))
        if (g_ascii_strcasecmp(json_object_iter_key(at), name) == 0)
            return json_string_value(json_object_iter_value(at));
    return nullptr;
}

void ad_put_missing(json_t *ad, json_t *other)
{
    for (void *at = json_object_iter(other); at; at = json_object_iter_next(other, at))
        if (!expression_at(ad, json_object_iter_key(at)))
            json_object_set(ad, json_object_iter_key(at), json_object_iter_value(at));
}

ShortText condor_span_text(Duration span)
{
    ShortText out;
    int seconds = (int)(span % DAY / SECOND);
    g_snprintf(out.text, sizeof out.text, "%" PRId64 "+%02d:%02d:%02d", span / DAY, seconds / 3600,
               seconds / 60 % 60, seconds % 60);
    return out;
}

ShortText condor_date_text(Time instant)
{
    ShortText out;
    struct tm parts;
    localtime_r(&(time_t){instant / SECOND}, &parts);
    g_snprintf(out.text, sizeof out.text, "%2d/%-2d %02d:%02d", parts.tm_mon + 1, parts.tm_mday,
               parts.tm_hour, parts.tm_min);
    return out;
}

/* ---- Options ---- */

static void projection_free(void *data)
{
    Projection *projection = data;
    expr_free(projection->expr);
    g_free(projection->text);
    g_free(projection->format);
    g_free(projection);
}

static bool add_projection(GPtrArray *list, const char *text, const char *format, GError **error)
{
    Expr *expr = expr_parse(text, nullptr, error);
    if (!expr) {
        g_prefix_error(error, "'%.100s': ", text);
        return false;
    }
    Projection projection = {g_strdup(text), expr, format ? g_strcompress(format) : nullptr};
    g_ptr_array_add(list, g_memdup2(&projection, sizeof projection));
    return true;
}

static bool is_option(const char *word, const char *name, size_t least)
{
    const char *given = word + strspn(word, "-");
    size_t length = strcspn(given, ":");
    return *word == '-' && length >= least && strncmp(given, name, length) == 0;
}

/* Takes the option at `*cursor` with its values, if it is one of ours; else adds it to `rest`. */
static bool take_option(Report *report, char ***cursor, GStrvBuilder *rest, GError **error)
{
    const char *word = *(*cursor)++, *value = **cursor;
    if (is_option(word, "af", 2) || is_option(word, "autoformat", 5)) {
        report->form = REPORT_COLUMNS;
        g_string_append(report->letters, strchrnul(word, ':'));
        for (; **cursor && ***cursor != '-'; ++*cursor)
            if (!add_projection(report->columns, **cursor, nullptr, error))
                return false;
    } else if ((is_option(word, "format", 4) || g_str_equal(word, "-f")) && value && (*cursor)[1]) {
        report->form = REPORT_COLUMNS;
        *cursor += 2;
        return add_projection(report->columns, (*cursor)[-1], value, error);
    } else if (is_option(word, "constraint", 3) && value) {
        return add_projection(report->constraints, *(*cursor)++, nullptr, error);
    } else if (is_option(word, "attributes", 2) && value && !report->attributes) {
        report->attributes = g_strsplit_set(*(*cursor)++, ", ", -1);
    } else if ((is_option(word, "limit", 3) || is_option(word, "match", 3)) && value) {
        return g_ascii_string_to_signed(*(*cursor)++, 10, 0, NO_LIMIT, &report->limit, error);
    } else if (is_option(word, "json", 2)) {
        report->form = REPORT_JSON;
    } else if (is_option(word, "long", 1)) {
        report->form = MAX(report->form, REPORT_LONG);
    } else {
        g_strv_builder_add(rest, word);
    }
    return true;
}

bool report_begin(Report *report, Invocation *call, const Switch *own, GError **error)
{
    *report = (Report){.constraints = g_ptr_array_new_with_free_func(projection_free),
                       .columns = g_ptr_array_new_with_free_func(projection_free),
                       .letters = g_string_new(nullptr),
                       .limit = NO_LIMIT,
                       .evaluator = evaluator_new()};
    evaluator_set_time(report->evaluator, time_now() / SECOND);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **cursor = call->operands; *cursor;)
        if (!take_option(report, &cursor, builder, error))
            return false;
    g_auto(GStrv) rest = g_strv_builder_end(builder);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_strfreev(call->operands);
    call->switches.table = own;
    call->operands = switches_read(&call->switches, (const char *const *)rest, OPTIONS_ONE_DASH, "",
                                   warnings, error);
    say_each_warning(warnings);
    return call->operands != nullptr;
}

void report_clear(Report *report)
{
    g_ptr_array_unref(report->constraints);
    g_ptr_array_unref(report->columns);
    g_string_free(report->letters, TRUE);
    g_strfreev(report->attributes);
    evaluator_free(report->evaluator);
    table_free(report->table);
}

bool report_reads_ads(const Report *report)
{
    return report->form != REPORT_TABLE || report->constraints->len > 0;
}

static bool any_reads_beyond(const GPtrArray *projections, json_t *ad)
{
    for (guint i = 0; i < projections->len; i++) {
        for (const char *at = ((const Projection *)projections->pdata[i])->text; *at;) {
            size_t length = strspn(at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
            g_autofree char *word = g_ascii_isalpha(*at) ? g_strndup(at, length) : nullptr;
            if (word && at[length] != '(' && !expression_at(ad, word))
                return true;
            at += MAX(length, 1);
        }
    }
    return false;
}

bool report_reads_beyond(const Report *report, json_t *ad)
{
    return report->form >= REPORT_LONG || any_reads_beyond(report->constraints, ad) ||
           any_reads_beyond(report->columns, ad);
}

/* ---- Printing ---- */

static bool has_letter(const Report *report, char letter)
{
    return strchr(report->letters->str, letter) != nullptr;
}

static char *cell_text(const Report *report, const Projection *column, json_t *texts, const Ad *ad)
{
    const char *raw = has_letter(report, 'r') ? expression_at(texts, column->text) : nullptr;
    Value value = expr_evaluate(report->evaluator, column->expr, ad, nullptr);
    bool is_bare = value.type == VALUE_STRING && !has_letter(report, 'V');
    g_autofree char *text = raw       ? g_strdup(raw)
                            : is_bare ? g_strdup(value.text)
                                      : value_to_text(value);
    return text_printable(text);
}

/* Prints up to the next conversion, and returns that or the end. */
static const char *print_literal(const char *format)
{
    for (; *format && (*format != '%' || format[1] == '%'); format += *format == '%' ? 2 : 1)
        putchar(*format);
    return format;
}

/* The value takes the place of the conversion, with its width, and its precision if it is %f. */
static void print_formatted(const char *format, const char *cell)
{
    if (g_str_equal(cell, "undefined"))
        return;
    const char *sign = print_literal(format);
    if (!*sign)
        return;
    char *rest;
    int64_t width = g_ascii_strtoll(sign + 1, &rest, 10);
    int64_t digits = *rest == '.' ? g_ascii_strtoll(rest + 1, &rest, 10) : 6;
    rest += strspn(rest, "l");
    g_autofree char *real = *rest == 'f' ? g_strdup_printf("%.*f", (int)CLAMP(digits, 0, 99),
                                                           g_ascii_strtod(cell, nullptr))
                                         : nullptr;
    printf("%*s", (int)CLAMP(width, -999, 999), real ? real : cell);
    fputs(print_literal(rest + (*rest != '\0')), stdout);
}

static void begin_table(Report *report)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(Column));
    if (has_letter(report, 'j'))
        g_array_append_val(columns, ((Column){"ID", COLUMN_LEFT}));
    for (guint i = 0; i < report->columns->len; i++)
        g_array_append_val(columns, ((Column){((const Projection *)report->columns->pdata[i])->text,
                                              COLUMN_LEFT}));
    report->table = table_new((const Column *)(void *)columns->data, columns->len);
}

static void print_columns(Report *report, const char *id, json_t *texts, const Ad *ad)
{
    if (has_letter(report, 'h') && !report->table && report->columns->len > 0)
        begin_table(report);
    const char *gap = has_letter(report, 'n') ? "\n" : has_letter(report, 't') ? "\t" : " ";
    bool is_begun = has_letter(report, 'j');
    if (is_begun && report->table)
        table_add(report->table, id);
    else if (is_begun)
        fputs(id, stdout);
    for (guint i = 0; i < report->columns->len; i++) {
        const Projection *column = report->columns->pdata[i];
        g_autofree char *cell = cell_text(report, column, texts, ad);
        if (report->table) {
            table_add(report->table, cell);
        } else if (column->format) {
            print_formatted(column->format, cell);
        } else {
            printf("%s%s", is_begun && has_letter(report, ',') ? "," : "", is_begun ? gap : "");
            if (has_letter(report, 'l'))
                printf("%s = ", column->text);
            fputs(cell, stdout);
            is_begun = true;
        }
    }
    if (is_begun && !report->table)
        putchar('\n');
}

static bool is_shown(const Report *report, const char *name)
{
    for (char **wanted = report->attributes; wanted && *wanted; wanted++)
        if (g_ascii_strcasecmp(*wanted, name) == 0)
            return true;
    return !report->attributes;
}

static void print_whole(const Report *report, json_t *ad)
{
    g_autoptr(json_t) object = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(ad, name, value)
    {
        const char *text = json_string_value(value);
        if (!is_shown(report, name))
            continue;
        if (report->form == REPORT_LONG) {
            print_line("%s = %s", name, text);
            continue;
        }
        json_t *plain = strchr("[{", *text) ? nullptr : json_loads(text, JSON_DECODE_ANY, nullptr);
        json_object_set_new(object, name, plain ? plain : json_sprintf("/Expr(%s)/", text));
    }
    if (report->form == REPORT_JSON) {
        puts(report->count == 1 ? "[" : ",");
        json_dumpf(object, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_SORT_KEYS);
    }
    putchar('\n');
}

bool report_add(Report *report, const char *id, json_t *ad)
{
    if (report->count == report->limit)
        return false;
    bool evaluates = report->form == REPORT_COLUMNS || report->constraints->len > 0;
    g_autoptr(Ad) parsed = evaluates ? ad_new() : nullptr;
    for (void *at = json_object_iter(ad); evaluates && at; at = json_object_iter_next(ad, at))
        ad_set_expression(parsed, json_object_iter_key(at),
                          json_string_value(json_object_iter_value(at)), nullptr, nullptr);
    for (guint i = 0; i < report->constraints->len; i++) {
        const Projection *constraint = report->constraints->pdata[i];
        if (!value_is_true(expr_evaluate(report->evaluator, constraint->expr, parsed, nullptr)))
            return false;
    }
    report->count++;
    if (report->form == REPORT_COLUMNS)
        print_columns(report, id, ad, parsed);
    else if (report->form != REPORT_TABLE)
        print_whole(report, ad);
    return true;
}

void report_end(Report *report)
{
    if (report->table)
        table_print(report->table);
    if (report->form == REPORT_JSON && report->count > 0)
        puts("]");
}
