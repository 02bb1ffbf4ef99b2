/* view.h - the daemon's JSON objects as text for people.
 *
 * Many objects print as a table, and one as a sheet. Both are described as data: for each column
 * or line, a key and how to word it.
 */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "cli/table.h"

typedef struct {
    Time now;
    GTimeZone *zone;
    ShortText today; /* as instant_text() words `now` */
} Clock;

Time time_now();
Clock clock_read();
void clock_clear(Clock *clock);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Clock, clock_clear)

/* Appends the words for what `object` has under `key`, or nothing if it has nothing to show. */
typedef void Wording(GString *out, const json_t *object, const char *key, const Clock *clock);

Wording word_plain;    /* text, a number, or a list of them */
Wording word_duration; /* "1h30m" */
Wording word_size;     /* "4G" */
Wording word_instant;  /* "08:00:00" if it is today, else with the date */
Wording word_moment;   /* "2027-03-01 08:00:00 (in 5m)" */

/* To two units: "3h5m" for 3h5m12s, and "0.2s". */
ShortText span_text(Duration span);

typedef struct {
    const char *label; /* null ends a view */
    const char *key;
    Wording *wording;
    ColumnStyle style;
} Item;

typedef struct {
    const char *label; /* null ends a sheet */
    const char *key;
    Wording *wording;
} SheetLine;

/* A table that is filled an object at a time. */
typedef struct Rows Rows;

Rows *rows_new(const Item *view);
void rows_free(Rows *rows); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_free)
void rows_add(Rows *rows, const json_t *object);
bool rows_print(Rows *rows); /* false, and nothing is printed, if there are none */

bool print_table(const Item *view, const json_t *objects);      /* the same for a JSON array */
void print_sheet(const SheetLine *sheet, const json_t *object); /* leaves out what is empty */

/* Says each sentence of a JSON array as a warning. */
void say_warnings(const json_t *warnings);

/* For a Sideline's `on_absence`. */
void say_daemon_is_away();
