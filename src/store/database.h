/* database.h - a connection to SQLite or PostgreSQL. Private to the store.
 *
 * Statements are written once, in the SQL that both know, with `?` or `?N` for parameters. Each is
 * prepared once and known by its address, so its text must outlive the connection. A connection
 * has one statement under way, which the next one ends.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { CELLS_MAX = 96 };

typedef struct {
    enum { CELL_NULL, CELL_NUMBER, CELL_TEXT } kind;
    int64_t number;
    const char *text; /* borrowed; one that is read lasts until the next step */
} Cell;

static inline Cell number_cell(int64_t number)
{
    return (Cell){CELL_NUMBER, number, nullptr};
}

static inline Cell text_cell(const char *text)
{
    return (Cell){text ? CELL_TEXT : CELL_NULL, 0, text};
}

typedef enum { STEP_ROW, STEP_DONE, STEP_FAILED } Step;

typedef struct Database Database;

/* What a kind of database does in its own way. */
typedef struct {
    void (*start)(Database *, const char *sql, const Cell *cells, int count);
    Step (*step)(Database *);
    int (*read)(Database *, Cell *cells);
    bool (*run)(Database *, const char *script);
    bool (*begin)(Database *);
    bool (*end)(Database *, bool keep);
    char *(*trouble)(Database *);
    void (*close)(Database *);

    char *(*adapt_schema)(const char *step);
    const char *get_version;
    const char *set_version; /* the number follows */
} Driver;

struct Database {
    const Driver *driver;
};

void database_close(Database *database); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

/* Fails with the connection's last error. */
bool database_fail(Database *database, GError **error);

/* Statements that give no rows, and are not prepared. */
bool database_run(Database *database, const char *script, GError **error);

/* Each letter of `types` takes an argument: `i` an int64_t, `t` text that outlives the use. A
 * failure shows at the first step. */
void database_query(Database *database, const char *sql, const char *types, ...);
Step database_step(Database *database);
int database_row(Database *database, Cell cells[CELLS_MAX]); /* gives their number */

/* The first value that `sql` gives; 0 if it gives no row. */
bool database_number(Database *database, const char *sql, int64_t *number, GError **error);

/* Between the beginning and the end come only writes, and one that fails may not say so until the
 * end. That succeeds, and commits, only if all did and `keep` is true. */
bool database_begin(Database *database);
bool database_write(Database *database, const char *sql, const char *types, ...);
bool database_write_cells(Database *database, const char *sql, const Cell *cells, int count);
bool database_end(Database *database, bool keep, GError **error);
