/* job_view.h - how jobs are worded, wherever they are shown. */
#pragma once

#include "cli/view.h"
#include "model/request.h"

JobState state_of(const json_t *job);

Wording word_job_id;                          /* "7", or "7[1-100]" for an array */
Wording word_job_cpus;                        /* "4", or "2x4" on two nodes */
Wording word_job_time;                        /* "3s/10m": how long it has run, and its limit */
Wording word_job_cpu_time, word_job_peak_mem; /* over all its attempts */
Wording word_job_news;  /* in a few words: why it waits and until when, or how it ended */
Wording word_job_start; /* "promised by ...", "estimated at ...", or nothing */

/* Those of `fields` that a request in JSON gives, as options. */
void append_options(GString *out, const json_t *request, FieldSet fields, const Clock *clock);

/* Everything about one job, as `show` or a dry run gives it. */
void print_job(const json_t *job);

/* The causes in a reply of `why` or a dry run, a line each. */
void print_causes(const json_t *reply);

/* Says how a job ended that did not succeed. */
void say_outcome(const json_t *job);
