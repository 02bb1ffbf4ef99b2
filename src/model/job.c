#include "model/job.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

constexpr int64_t INDEX_MAX = 999999999999999;

/* Digits only: the C library would also take blanks and a sign. */
static bool read_whole(const char **cursor, int64_t *number)
{
    if (!g_ascii_isdigit(**cursor))
        return false;
    char *end;
    *number = g_ascii_strtoll(*cursor, &end, 10);
    *cursor = end;
    return *number <= INDEX_MAX;
}

/* True also when `mark` is not there, and then `number` stays as it is. */
static bool read_optional(const char **cursor, char mark, int64_t *number)
{
    if (**cursor != mark)
        return true;
    ++*cursor;
    return read_whole(cursor, number);
}

bool job_ref_parse(const char *text, JobRef *ref, GError **error)
{
    const char *cursor = text;
    int64_t id, index = NO_INDEX;
    if (!read_whole(&cursor, &id) || !read_optional(&cursor, '.', &index) || *cursor || id == 0)
        return fail(error, ROTA_ERROR_INVALID,
                    "'%s' is not a job id: write it like 7, or 7.3 for an array's element", text);
    *ref = (JobRef){(JobId)id, index};
    return true;
}

ShortText job_ref_text(JobRef ref)
{
    ShortText out;
    if (ref.index == NO_INDEX)
        g_snprintf(out.text, sizeof out.text, "%" PRIu64, ref.id);
    else
        g_snprintf(out.text, sizeof out.text, "%" PRIu64 ".%" PRId64, ref.id, ref.index);
    return out;
}

static const char *const state_names[JOB_STATE_COUNT + 1] = {
    [JOB_HELD] = "held",
    [JOB_BLOCKED] = "blocked",
    [JOB_QUEUED] = "queued",
    [JOB_STARTING] = "starting",
    [JOB_RUNNING] = "running",
    [JOB_SUCCEEDED] = "succeeded",
    [JOB_FAILED] = "failed",
    [JOB_TIMED_OUT] = "timed_out",
    [JOB_OUT_OF_MEMORY] = "out_of_memory",
    [JOB_CANCELLED] = "cancelled",
    [JOB_SKIPPED] = "skipped",
    [JOB_LOST] = "lost",
};

const char *job_state_name(JobState state)
{
    return state_names[state];
}

bool job_state_parse(const char *name, JobState *state, GError **error)
{
    for (*state = 0; *state < JOB_STATE_COUNT; ++*state)
        if (g_ascii_strcasecmp(name, state_names[*state]) == 0)
            return true;
    return fail_unknown(error, "state", name, state_names);
}

bool array_range_parse(const char *text, ArrayRange *range, GError **error)
{
    const char *cursor = text;
    int64_t first = 0, step = 1, max_running = -1;
    bool has_first = read_whole(&cursor, &first);
    int64_t last = first;
    bool has_indexes =
        has_first && read_optional(&cursor, '-', &last) && read_optional(&cursor, ':', &step);
    bool is_chain = g_str_equal(cursor, "%chain");
    if (!has_indexes || (!is_chain && (!read_optional(&cursor, '%', &max_running) || *cursor)) ||
        last < first || step == 0 || step > INT32_MAX || max_running == 0)
        return fail(error, ROTA_ERROR_INVALID,
                    "'%s' is not an array: write it like 1-100, 0-99:3 for every third, or "
                    "1-100%%10 for ten at a time",
                    text);
    int64_t count = (last - first) / step + 1;
    int most = is_chain ? CHAIN_COUNT_MAX : ARRAY_COUNT_MAX;
    if (count > most)
        return fail(error, ROTA_ERROR_REFUSED,
                    "'%s' has %" PRId64 " elements, and the most is %d: split the array", text,
                    count, most);
    *range = (ArrayRange){first, (int32_t)step, (int32_t)count,
                          is_chain ? ARRAY_CHAIN : (int32_t)CLAMP(max_running, 0, ARRAY_COUNT_MAX)};
    return true;
}

int32_t array_position(const ArrayRange *range, int64_t index)
{
    int64_t offset = index - range->first;
    if (range->count == 0 || offset < 0 || offset % range->step != 0 ||
        offset / range->step >= range->count)
        return -1;
    return (int32_t)(offset / range->step);
}

JobState array_state(const int32_t counts[JOB_STATE_COUNT])
{
    static const JobState by_weight[] = {
        JOB_RUNNING,       JOB_STARTING,  JOB_QUEUED, JOB_HELD,      JOB_BLOCKED, JOB_FAILED,
        JOB_OUT_OF_MEMORY, JOB_TIMED_OUT, JOB_LOST,   JOB_CANCELLED, JOB_SKIPPED,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(by_weight); i++)
        if (counts[by_weight[i]] > 0)
            return by_weight[i];
    return JOB_SUCCEEDED;
}

static bool is_failure(JobState outcome)
{
    return outcome != JOB_SUCCEEDED && outcome != JOB_CANCELLED && outcome != JOB_SKIPPED;
}

bool dependency_met(DependencyKind kind, JobState outcome)
{
    if (kind == AFTER_FAILURE)
        return is_failure(outcome);
    return kind == AFTER_ANY || outcome == JOB_SUCCEEDED;
}

bool retry_wanted(const RetryRules *rules, int32_t retries_used, JobState outcome, int exit_code)
{
    if (retries_used >= rules->retries || !is_failure(outcome))
        return false;
    const uint64_t *codes = rules->exit_codes;
    if (!rules->states && !(codes[0] | codes[1] | codes[2] | codes[3]))
        return true;
    bool code_named = outcome == JOB_FAILED && exit_code >= 0 && exit_code < 256 &&
                      (codes[exit_code / 64] >> exit_code % 64 & 1);
    return code_named || (rules->states >> outcome & 1);
}

int job_ref_compare(gconstpointer a, gconstpointer b)
{
    const JobRef *one = a, *other = b;
    if (one->id != other->id)
        return one->id > other->id ? 1 : -1;
    return (one->index > other->index) - (one->index < other->index);
}
