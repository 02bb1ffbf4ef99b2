/* report.h - a replay's results for other programs to read. */
#pragma once

#include "sim/metrics.h"

#include <jansson.h>
#include <stdio.h>

json_t *report_json(const Replay *replay, const Metrics *metrics);

/* CSV, with a row for each job or element that ran. The caller checks the stream for errors. */
void report_jobs(const Replay *replay, FILE *out);
