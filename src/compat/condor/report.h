/* report.h - the options of the commands that list: -constraint, -af, -format, -long and -json.
 *
 * Here an ad is a JSON object whose values are the texts of expressions, as -long prints them.
 */
#pragma once

#include "cli/table.h"
#include "compat/condor/condor.h"
#include "expr/expr.h"

typedef struct {
    char *text;
    Expr *expr;
    char *format; /* of -format; else null */
} Projection;

typedef struct {
    GPtrArray *constraints, *columns; /* Projection */
    GString *letters;                 /* after -af: */
    char **attributes;                /* those for -long and -json; null for all */
    enum { REPORT_TABLE, REPORT_COLUMNS, REPORT_LONG, REPORT_JSON } form;
    int64_t limit, count;
    Evaluator *evaluator;
    Table *table; /* for columns with headings */
} Report;

#define REPORT_USAGE                                                                               \
    "[-constraint EXPR] [-af[:jhrlntV,] EXPR...] [-format FORMAT EXPR] [-long] [-json] "           \
    "[-attributes A,B] [-limit N]"

/* Reads the call's words, and leaves its own options and operands in it. */
bool report_begin(Report *report, Invocation *call, const Switch *own, GError **error);
void report_clear(Report *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

/* Whether anything will look at an ad; and at an attribute that `ad` lacks. */
bool report_reads_ads(const Report *report);
bool report_reads_beyond(const Report *report, json_t *ad);

/* False if the constraints or the limit leave it out. Else it is printed, unless the form is the
 * command's own table. `id` is for -af:j, and `ad` may be null if nothing reads it. */
bool report_add(Report *report, const char *id, json_t *ad);
void report_end(Report *report);

/* Each leaves the attribute out for a null text. */
void ad_put_expression(json_t *ad, const char *name, const char *text);
void ad_put_string(json_t *ad, const char *name, const char *text);
void ad_put_integer(json_t *ad, const char *name, int64_t number);
void ad_put_missing(json_t *ad, json_t *other);

ShortText condor_span_text(Duration span); /* "0+00:01:07" */
ShortText condor_date_text(Time instant);  /* " 1/5  18:07" */
