/* html.h - a replay as one page, with charts. */
#pragma once

#include "sim/metrics.h"

#include <stdio.h>

/* The names are for the heading. The caller checks the stream for errors. */
void html_write(const Replay *replay, const Metrics *metrics, const char *workload_name,
                const char *settings_name, FILE *out);
