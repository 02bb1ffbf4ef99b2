/* report.h - a replay's results. */
#pragma once

#include "sim/metrics.h"

#include <jansson.h>
#include <stdio.h>

json_t *report_json(const Replay *replay, const Metrics *metrics);
json_t *figures_json(const Metrics *metrics);
json_t *account_json(const Account *account);

typedef struct {
    const char *label;
    ShortText text;
    const Figure *figure; /* or null */
    bool is_dull;         /* it is about something that this replay does not have */
} ReportLine;

/* Arrays of ReportLine, whose labels are the same for every replay. Unref them. */
GArray *report_lines(const Replay *replay, const Metrics *metrics);
GArray *report_recorded_lines(const Recorded *recorded);

/* CSV, with a row for each job or element that ran. The caller checks the stream for errors. */
void report_jobs(const Replay *replay, FILE *out);
