/* site.c - DescribeJobQueues and DescribeComputeEnvironments. All nodes are one environment. */
#include "compat/aws/operation.h"

static bool is_asked_for(const Operation *operation, const char *key, const char *name)
{
    const json_t *wanted = json_object_get(operation->body, key);
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        const char *text = json_string_value(json_array_get(wanted, i));
        if (text && g_str_equal(aws_name_in(text), name))
            return true;
    }
    return json_array_size(wanted) == 0;
}

static json_t *environment_arn(const Operation *operation)
{
    return aws_arn(operation, "compute-environment", ENVIRONMENT_NAME);
}

bool describe_job_queues(Operation *operation, json_t *queues, GError **error)
{
    if (!queues)
        return operation_call(operation, "queues", json_object(), describe_job_queues);
    json_t *found = json_array();
    for (size_t i = 0; i < json_array_size(queues); i++) {
        const json_t *queue = json_array_get(queues, i);
        const char *name = string_at(queue, "name");
        if (is_asked_for(operation, "jobQueues", name))
            json_array_append_new(
                found,
                json_pack("{ss so ss ss sO s[{si so}] s{}}", "jobQueueName", name, "jobQueueArn",
                          aws_arn(operation, "job-queue", name), "state", "ENABLED", "status",
                          "VALID", "priority", json_object_get(queue, "priority"),
                          "computeEnvironmentOrder", "order", 1, "computeEnvironment",
                          environment_arn(operation), "tags"));
    }
    return operation_reply_page(operation, "jobQueues", found, error);
}

bool describe_compute_environments(Operation *operation, json_t *status, GError **error)
{
    if (!status)
        return operation_call(operation, "status", json_object(), describe_compute_environments);
    json_t *cpus = json_object_get(json_object_get(status, "totals"), "cpus");
    json_t *found = json_array();
    if (is_asked_for(operation, "computeEnvironments", ENVIRONMENT_NAME))
        json_array_append_new(
            found, json_pack("{ss so ss ss ss s{ss sO sO sO s[]} s{}}", "computeEnvironmentName",
                             ENVIRONMENT_NAME, "computeEnvironmentArn", environment_arn(operation),
                             "type", "MANAGED", "state", "ENABLED", "status", "VALID",
                             "computeResources", "type", "EC2", "minvCpus", cpus, "desiredvCpus",
                             cpus, "maxvCpus", cpus, "subnets", "tags"));
    return operation_reply_page(operation, "computeEnvironments", found, error);
}
