/* table.h - aligned columns on stdout: cut to fit a terminal, whole and plain in a pipe.
 *
 * Cells are added left to right; a full row makes the next cell begin a new one. Every cell is
 * made printable, so it may hold users' text.
 */
#pragma once

#include <glib.h>

typedef enum {
    COLUMN_LEFT,
    COLUMN_RIGHT, /* numbers */
    COLUMN_CUT,   /* may lose its end on a narrow terminal */
    COLUMN_WRAP,  /* may run over several lines on a narrow terminal */
} ColumnStyle;

typedef struct {
    const char *heading; /* if the first column's is null, the table has no headings */
    ColumnStyle style;
} Column;

typedef struct Table Table;

Table *table_new(const Column *columns, size_t count);
void table_free(Table *table); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

void table_add(Table *table, const char *text); /* null shows as "-" */
void table_addf(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

void table_print(Table *table);
