/* own.c - rota's own history: jobs as `rota history --json` and `rota ls --json` print them. */
#include "formats/history/history.h"
#include "model/request.h"

#include <math.h>

static const Reason array_unexpanded = {
    "array_unexpanded", "were elements of arrays, which only 'rota history --expand' lists", true};

static bool read_numbers(const json_t *job, PastJob *past, GError **error)
{
    const struct {
        const char *key;
        int64_t *value, unit, most;
    } numbers[] = {
        {"submitted", &past->submit, SECOND, TIME_MAX},
        {"started", &past->start, SECOND, TIME_MAX},
        {"ended", &past->end, SECOND, TIME_MAX},
        {"time", &past->limit, SECOND, DURATION_MAX},
        {"nodes", &past->nodes, 1, NODES_MAX},
        {"cpus", &past->cpus, 1, CPUS_MAX},
        {"mem", &past->mem, 1, BYTES_MAX},
        {"gpus", &past->gpus, 1, GPUS_MAX},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        const json_t *value = json_object_get(job, numbers[i].key);
        double scaled = json_number_value(value) * (double)numbers[i].unit;
        if ((value && !json_is_null(value) && !json_is_number(value)) || scaled < 0 ||
            scaled > (double)numbers[i].most)
            return fail(error, ROTA_ERROR_INVALID,
                        "%s: expected null, or a number from 0 to %" G_GINT64_FORMAT,
                        numbers[i].key, numbers[i].most / numbers[i].unit);
        *numbers[i].value = llround(scaled);
    }
    past->nodes = MAX(past->nodes, 1);
    past->cpus *= past->nodes;
    past->gpus *= past->nodes;
    past->mem = MIN(past->mem, BYTES_MAX / past->nodes) * past->nodes;
    return true;
}

bool history_add_own(Workload *workload, const json_t *job, GError **error)
{
    PastJob past = PAST_JOB_EMPTY;
    past.id = string_at(job, "id");
    if (!past.id || !string_at(job, "state"))
        return fail(error, ROTA_ERROR_INVALID,
                    "a job with 'submitted' needs 'id' and 'state' as 'rota history --json' "
                    "prints them; one that you write yourself has 'submit'");
    JobState state;
    if (!job_state_parse(string_at(job, "state"), &state, error) ||
        !read_numbers(job, &past, error))
        return false;
    if (string_at(job, "array")) {
        ArrayRange range;
        if (!array_range_parse(string_at(job, "array"), &range, error))
            return false;
        tally_add(&workload->tally, &array_unexpanded, range.count);
        return true;
    }
    past.name = string_at(job, "name");
    past.user = string_at(job, "user");
    past.account = string_at(job, "account");
    past.queue = string_at(job, "queue");
    past.unfinished = !job_state_is_final(state);
    past.failed = state != JOB_SUCCEEDED;
    return history_add(workload, &past, error);
}
