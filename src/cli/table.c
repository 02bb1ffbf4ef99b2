#include "cli/table.h"

#include "base/text.h"
#include "cli/output.h"

#include <libsmartcols.h>
#include <unistd.h>

enum { GAP = 2, WRAP_WIDTH_MIN = 12 };

typedef struct {
    ColumnStyle style;
    size_t width; /* of its widest cell, until it is narrowed */
} Layout;

struct Table {
    struct libscols_table *columns;
    struct libscols_line *row;
    Layout *layouts;
    size_t width, cells;
    size_t room; /* the terminal's width; 0 in a pipe */
};

Table *table_new(const Column *columns, size_t count)
{
    use_utf8();
    Table *table = g_new(Table, 1);
    *table = (Table){.columns = scols_new_table(), .layouts = g_new(Layout, count), .width = count};
    table->room = isatty(STDOUT_FILENO) ? scols_table_get_termwidth(table->columns) : 0;
    /* The library would fit a terminal by cutting names to stubs and lines in mid-word. */
    scols_table_set_termforce(table->columns, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(table->columns, "  ");
    scols_table_enable_noheadings(table->columns, !columns[0].heading);
    scols_table_enable_noencoding(table->columns, true);
    for (size_t i = 0; i < count; i++) {
        const char *heading = columns[i].heading ? columns[i].heading : "";
        bool wraps = table->room && columns[i].style == COLUMN_WRAP;
        int flags = wraps ? SCOLS_FL_WRAP : columns[i].style == COLUMN_RIGHT ? SCOLS_FL_RIGHT : 0;
        struct libscols_column *column = scols_table_new_column(table->columns, heading, 0, flags);
        if (wraps)
            scols_column_set_wrapfunc(column, scols_wrapnl_chunksize, scols_wrapnl_nextchunk,
                                      nullptr);
        table->layouts[i] = (Layout){columns[i].style, strlen(heading)};
    }
    return table;
}

void table_free(Table *table)
{
    if (!table)
        return;
    scols_unref_table(table->columns);
    g_free(table->layouts);
    g_free(table);
}

void table_add(Table *table, const char *text)
{
    size_t column = table->cells++ % table->width;
    if (column == 0)
        table->row = scols_table_new_line(table->columns, nullptr);
    char *cell = text_printable(text ? text : "-");
    Layout *layout = &table->layouts[column];
    glong length = g_utf8_strlen(cell, -1), most = (glong)MAX(table->room / 4, WRAP_WIDTH_MIN);
    if (table->room && layout->style == COLUMN_CUT && length > most) {
        memcpy(g_utf8_offset_to_pointer(cell, most - 3), "...", sizeof "...");
        length = most;
    }
    layout->width = MAX(layout->width, (size_t)length);
    scols_line_refer_data(table->row, column, cell);
}

void table_addf(Table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_add(table, text);
}

/* Takes from the widest column that can wrap, until the table fits or none can give more. */
static void narrow_columns(Table *table)
{
    size_t total = GAP * (table->width - 1);
    for (size_t i = 0; i < table->width; i++)
        total += table->layouts[i].width = MIN(table->layouts[i].width, table->room);
    for (; total > table->room; total--) {
        Layout *widest = nullptr;
        for (Layout *each = table->layouts; each < table->layouts + table->width; each++)
            if (each->style == COLUMN_WRAP &&
                each->width > (widest ? widest->width : WRAP_WIDTH_MIN))
                widest = each;
        if (!widest)
            return;
        widest->width--;
    }
}

/* Between words, where there is more than one on the line. */
static char *wrap_words(const char *text, size_t width)
{
    GString *lines = g_string_new(nullptr);
    for (glong left = g_utf8_strlen(text, -1); left > (glong)width;) {
        const char *end = g_utf8_offset_to_pointer(text, (glong)width);
        const char *space = memrchr(text + 1, ' ', (size_t)(end - text));
        g_string_append_len(lines, text, (space ? space : end) - text);
        g_string_append_c(lines, '\n');
        end = space ? space + 1 : end;
        left -= g_utf8_pointer_to_offset(text, end);
        text = end;
    }
    return g_string_free(g_string_append(lines, text), FALSE);
}

static void fit_to_terminal(Table *table)
{
    narrow_columns(table);
    struct libscols_iter *rows = scols_new_iter(SCOLS_ITER_FORWARD);
    for (struct libscols_line *row; scols_table_next_line(table->columns, rows, &row) == 0;) {
        for (size_t i = 0; i < table->width; i++) {
            const char *text = scols_cell_get_data(scols_line_get_cell(row, i));
            if (text && table->layouts[i].style == COLUMN_WRAP)
                scols_line_refer_data(row, i, wrap_words(text, table->layouts[i].width));
        }
    }
    scols_free_iter(rows);
}

void table_print(Table *table)
{
    if (table->room)
        fit_to_terminal(table);
    scols_print_table(table->columns);
}
