/* columns.h - rows to and from structures. Private to the store. */
#pragma once

#include "store/database.h"
#include "store/record.h"

typedef enum {
    COLUMN_INT64,
    COLUMN_INT32,
    COLUMN_BOOL,
    COLUMN_BOUND,    /* an int64_t; TIME_NEVER and NO_LIMIT are NULL */
    COLUMN_STATE,    /* a JobState, by name */
    COLUMN_TEXT,     /* read as a copy */
    COLUMN_BORROWED, /* text that is read as a pointer into the statement's row */
    COLUMN_JSON,
} ColumnType;

/* A list of columns ends with a null name. */
typedef struct {
    const char *name;
    ColumnType type;
    size_t offset;
} Column;

char *columns_select(const Column *columns, const char *table, const char *condition);

/* Adds a row, or replaces the one that has the same values in the first `key_count` columns. */
char *columns_upsert(const Column *columns, const char *table, int key_count);

bool columns_write(const Column *columns, Database *database, const char *sql, const void *row);

/* Fills in every column from the statement's row, and is false if one makes no sense. */
bool columns_read(const Column *columns, Database *database, void *row);
