#include "cli/table.h"

#include "base/text.h"
#include "cli/output.h"

#include <libsmartcols.h>
#include <unistd.h>

struct Table {
    struct libscols_table *columns;
    struct libscols_line *row;
    size_t width, cells;
    bool is_on_terminal;
};

Table *table_new(const Column *columns, size_t count)
{
    static const int flags[] = {
        [COLUMN_RIGHT] = SCOLS_FL_RIGHT,
        [COLUMN_CUT] = SCOLS_FL_TRUNC,
        [COLUMN_WRAP] = SCOLS_FL_WRAP,
    };
    use_utf8();
    Table *table = g_new(Table, 1);
    *table = (Table){
        .columns = scols_new_table(), .width = count, .is_on_terminal = isatty(STDOUT_FILENO)};
    scols_table_set_column_separator(table->columns, "  ");
    scols_table_enable_noheadings(table->columns, !columns[0].heading);
    scols_table_enable_noencoding(table->columns, true);
    for (size_t i = 0; i < count; i++)
        scols_table_new_column(table->columns, columns[i].heading ? columns[i].heading : "", 0,
                               flags[columns[i].style]);
    return table;
}

void table_free(Table *table)
{
    if (table)
        scols_unref_table(table->columns);
    g_free(table);
}

void table_add(Table *table, const char *text)
{
    size_t column = table->cells++ % table->width;
    if (column == 0)
        table->row = scols_table_new_line(table->columns, NULL);
    char *cell = text_printable(text ? text : "-");
    /* Left to itself, the library would keep a long name and squeeze the columns that wrap. */
    glong most = (glong)scols_table_get_termwidth(table->columns) / 4;
    if (table->is_on_terminal &&
        scols_column_is_trunc(scols_table_get_column(table->columns, column)) && most > 3 &&
        g_utf8_strlen(cell, -1) > most)
        memcpy(g_utf8_offset_to_pointer(cell, most - 3), "...", sizeof "...");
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

void table_print(Table *table)
{
    scols_print_table(table->columns);
}
