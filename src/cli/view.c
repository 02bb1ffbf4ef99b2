#include "cli/view.h"

#include "cli/output.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct Rows {
    const Item *view;
    Table *table;
    Clock clock;
    GString *cell;
    size_t count;
};

Time time_now()
{
    return g_get_real_time() / 1000;
}

Clock clock_read()
{
    Clock clock = {.now = time_now(), .zone = g_time_zone_new_local()};
    clock.today = instant_text(clock.now, clock.zone);
    return clock;
}

void clock_clear(Clock *clock)
{
    g_time_zone_unref(clock->zone);
}

static void append_plain(GString *out, const json_t *value)
{
    if (json_is_string(value)) {
        g_string_append(out, json_string_value(value));
    } else if (json_is_integer(value)) {
        g_string_append_printf(out, "%lld", json_integer_value(value));
    } else if (json_is_real(value)) {
        g_string_append_printf(out, "%.4g", json_real_value(value));
    } else if (json_is_boolean(value)) {
        g_string_append(out, json_is_true(value) ? "yes" : "no");
    } else if (json_is_object(value)) {
        g_autofree char *bytes = bytes_from_json(value, nullptr, nullptr);
        g_string_append(out, bytes ? bytes : "");
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_string_append(out, i > 0 ? ", " : "");
        append_plain(out, json_array_get(value, i));
    }
}

void word_plain(GString *out, const json_t *object, const char *key, const Clock *)
{
    append_plain(out, json_object_get(object, key));
}

void word_duration(GString *out, const json_t *object, const char *key, const Clock *)
{
    Duration duration = time_at(object, key);
    if (duration != NO_LIMIT)
        g_string_append(out, duration_text(duration).text);
}

void word_size(GString *out, const json_t *object, const char *key, const Clock *)
{
    int64_t bytes = integer_at(object, key);
    if (bytes > 0)
        g_string_append(out, size_text(bytes).text);
}

void word_instant(GString *out, const json_t *object, const char *key, const Clock *clock)
{
    Time instant = time_at(object, key);
    if (instant == TIME_NEVER)
        return;
    ShortText full = instant_text(instant, clock->zone);
    size_t date_length = strlen("2027-03-01 ");
    bool is_today = strncmp(full.text, clock->today.text, date_length) == 0;
    g_string_append(out, full.text + (is_today ? date_length : 0));
}

ShortText span_text(Duration span)
{
    Duration grain = span >= DAY           ? HOUR
                     : span >= HOUR        ? MINUTE
                     : span >= 10 * SECOND ? SECOND
                                           : SECOND / 10;
    return duration_text(MAX(span, 0) / grain * grain);
}

void word_moment(GString *out, const json_t *object, const char *key, const Clock *clock)
{
    Time instant = time_at(object, key);
    if (instant == TIME_NEVER)
        return;
    g_string_append_printf(out, instant > clock->now ? "%s (in %s)" : "%s (%s ago)",
                           instant_text(instant, clock->zone).text,
                           span_text(ABS(instant - clock->now)).text);
}

Rows *rows_new(const Item *view)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(Column));
    for (const Item *item = view; item->label; item++)
        g_array_append_vals(columns, (&(Column){item->label, item->style}), 1);
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){.view = view,
                   .table = table_new(&g_array_index(columns, Column, 0), columns->len),
                   .clock = clock_read(),
                   .cell = g_string_new(nullptr)};
    return rows;
}

void rows_free(Rows *rows)
{
    if (!rows)
        return;
    table_free(rows->table);
    clock_clear(&rows->clock);
    g_string_free(rows->cell, TRUE);
    g_free(rows);
}

void rows_add(Rows *rows, const json_t *object)
{
    for (const Item *item = rows->view; item->label; item++) {
        item->wording(g_string_truncate(rows->cell, 0), object, item->key, &rows->clock);
        table_add(rows->table, rows->cell->len > 0 ? rows->cell->str : nullptr);
    }
    rows->count++;
}

bool rows_print(Rows *rows)
{
    if (rows->count > 0)
        table_print(rows->table);
    return rows->count > 0;
}

bool print_table(const Item *view, const json_t *objects)
{
    g_autoptr(Rows) rows = rows_new(view);
    for (size_t i = 0; i < json_array_size(objects); i++)
        rows_add(rows, json_array_get(objects, i));
    return rows_print(rows);
}

void print_sheet(const SheetLine *sheet, const json_t *object)
{
    static const Column columns[] = {{nullptr, COLUMN_LEFT}, {nullptr, COLUMN_WRAP}};
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns));
    g_auto(Clock) clock = clock_read();
    g_autoptr(GString) words = g_string_new(nullptr);
    for (const SheetLine *line = sheet; line->label; line++) {
        line->wording(g_string_truncate(words, 0), object, line->key, &clock);
        if (words->len > 0) {
            table_add(table, line->label);
            table_add(table, words->str);
        }
    }
    table_print(table);
}

void say_warnings(const json_t *warnings)
{
    for (size_t i = 0; i < json_array_size(warnings); i++)
        say("warning: %s", json_string_value(json_array_get(warnings, i)));
}

void say_daemon_is_away()
{
    say("the daemon is not running; waiting until it is started again");
}
