/* layout.c - the columns of squeue, sinfo and sacct. */
#include "compat/slurm/slurm.h"

#include <stdio.h>

enum { LONG_FORM_WIDTH = 20, WIDTH_MAX = 10000 };

static void cell_clear(void *cell)
{
    g_free(((Cell *)cell)->suffix);
}

Layout layout_make()
{
    Layout layout = {.cells = g_array_new(FALSE, FALSE, sizeof(Cell))};
    g_array_set_clear_func(layout.cells, cell_clear);
    return layout;
}

void layout_clear(Layout *layout)
{
    g_array_unref(layout->cells);
}

/* By its name in any case, or else the first that begins so. */
const Fact *column_find(const Fact *columns, const char *name, GError **error)
{
    const Fact *longer = nullptr;
    for (const Fact *column = columns; column->name; column++) {
        if (g_ascii_strcasecmp(column->name, name) == 0)
            return column;
        if (!longer && *name && g_ascii_strncasecmp(column->name, name, strlen(name)) == 0)
            longer = column;
    }
    if (!longer)
        set_error(error, ROTA_ERROR_INVALID, "Invalid field requested: \"%.100s\"", name);
    return longer;
}

void layout_add(Layout *layout, const Fact *column, int width, bool on_right, const char *suffix)
{
    Cell cell = {column, MIN(width, WIDTH_MAX), on_right, g_strdup(suffix)};
    g_array_append_val(layout->cells, cell);
    layout->needs_details |= column && column->needs_details;
}

/* Reads "[.][WIDTH]", and returns what follows. */
static const char *read_size(const char *text, Cell *cell)
{
    cell->on_right = *text == '.';
    text += *text == '.' || *text == '-';
    size_t digits = strspn(text, G_CSET_DIGITS);
    cell->width = digits ? (int)MIN(g_ascii_strtoull(text, nullptr, 10), WIDTH_MAX) : 0;
    return text + digits + (text[digits] == '#');
}

static bool read_letters(Layout *layout, const Fact *columns, const char *format, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(format, "%", -1);
    for (char **part = parts; *part; part++) {
        if (part == parts || !**part) {
            layout_add(layout, nullptr, 0, false, *part);
            continue;
        }
        Cell cell;
        const char *letter = read_size(*part, &cell);
        const Fact *column = columns;
        while (column->name && column->letter != *letter)
            column++;
        if (!column->name || !*letter)
            return fail(error, ROTA_ERROR_INVALID, "Invalid format specification: %%%.100s", *part);
        layout_add(layout, column, cell.width, cell.on_right, letter + 1);
    }
    return true;
}

static bool read_names(Layout *layout, const Fact *columns, const char *format, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(format, ",", -1);
    for (char **part = parts; *part; part++) {
        char *size = *part;
        Cell cell = {column_find(columns, strsep(&size, ":"), error), LONG_FORM_WIDTH};
        if (!cell.column)
            return false;
        const char *suffix = size ? read_size(size, &cell) : "";
        layout_add(layout, cell.column, cell.width, cell.on_right, suffix);
    }
    return true;
}

bool layout_read(Layout *layout, const Fact *columns, const Invocation *call, const char *usual,
                 GError **error)
{
    const char *names = switch_value(call, "Format"), *letters = switch_value(call, "format");
    return names ? read_names(layout, columns, names, error)
                 : read_letters(layout, columns, letters ? letters : usual, error);
}

static void fit(GString *line, size_t start, const Cell *cell, bool marks_cut)
{
    glong spare = cell->width - g_utf8_strlen(line->str + start, -1);
    if (spare < 0) {
        const char *end = g_utf8_offset_to_pointer(line->str + start, cell->width - marks_cut);
        g_string_append(g_string_truncate(line, (size_t)(end - line->str)), marks_cut ? "+" : "");
    }
    for (; spare > 0; spare--)
        g_string_insert_c(line, cell->on_right ? (gssize)start : -1, ' ');
}

void layout_fill(GString *line, const Layout *layout, const json_t *object)
{
    for (guint i = 0; i < layout->cells->len; i++) {
        const Cell *cell = &g_array_index(layout->cells, Cell, i);
        const Fact *column = cell->column;
        size_t start = line->len;
        if (column && !object)
            g_string_append(line, column->header ? column->header : column->name);
        else if (column && !template_fill(line, column->value, object))
            g_string_truncate(line, start);
        if (cell->width > 0)
            fit(line, start, cell, object && layout->marks_cuts);
        g_string_append(line, cell->suffix);
    }
}

void layout_print(const Layout *layout, const json_t *object)
{
    g_autoptr(GString) line = g_string_sized_new(128);
    layout_fill(line, layout, object);
    puts(line->str);
}

void print_date_line()
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *text = g_date_time_format(now, "%a %b %d %T %Y");
    puts(text);
}
