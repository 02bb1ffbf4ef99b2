/* job_ad.h - one of rota's jobs as HTCondor's job ad. */
#pragma once

#include "compat/condor/report.h"

/* report_add() for a job of a listing. It asks for details only if the report reads them. */
bool report_add_job(Report *report, Invocation *call, Details *details, const json_t *job);

Duration job_run_time(const json_t *job);
