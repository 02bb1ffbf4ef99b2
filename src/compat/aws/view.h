/* view.h - one of rota's jobs, as AWS Batch would describe it. */
#pragma once

#include "compat/aws/operation.h"

/* `job` is from a listing with origins. A summary has no attempts, and little of the request. */
json_t *aws_job_summary(const Operation *operation, const json_t *job);
json_t *aws_job_detail(const Operation *operation, const json_t *job);

const char *aws_status(JobState state);
