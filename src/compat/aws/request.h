/* request.h - a job as AWS Batch describes it, to rota's request. */
#pragma once

#include "compat/aws/operation.h"

/* Refuses an image that is not mapped, and properties that would change what runs. */
bool container_check(json_t *container, const Settings *settings, GError **error);

/* `job` has jobName, jobQueue and container, and what else SubmitJob or its definition gave. Adds
 * to `request`, which has the surroundings. */
bool request_from_aws(json_t *job, const Settings *settings, json_t *request, GError **error);

/* What AWS would say of an attempt that ended so; "" where it would say nothing. */
const char *status_reason_of(JobState outcome);
const char *container_reason_of(JobState outcome);
