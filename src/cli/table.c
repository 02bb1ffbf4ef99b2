#include "cli/table.h"

#include "base/text.h"
#include "cli/output.h"

#include <libsmartcols.h>

struct Table {
    struct libscols_table *columns;
    struct libscols_line *row;
    size_t width, cells;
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
    *table = (Table){.columns = scols_new_table(), .width = count};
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
    scols_line_refer_data(table->row, column, text_printable(text ? text : "-"));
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
