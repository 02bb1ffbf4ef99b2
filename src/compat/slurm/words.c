/* words.c - Slurm's words for rota's jobs and nodes, and back. */
#include "cli/job_view.h"
#include "compat/slurm/slurm.h"

#include <inttypes.h>

/* rota's states come first. The rest are those of Slurm's that no job here is ever in. */
static const struct {
    const char *code, *status, *reason;
} states[] = {
    [JOB_HELD] = {"PD", "PENDING"},
    [JOB_BLOCKED] = {"PD", "PENDING"},
    [JOB_QUEUED] = {"PD", "PENDING"},
    [JOB_STARTING] = {"R", "RUNNING"},
    [JOB_RUNNING] = {"R", "RUNNING"},
    [JOB_SUCCEEDED] = {"CD", "COMPLETED"},
    [JOB_FAILED] = {"F", "FAILED", "NonZeroExitCode"},
    [JOB_TIMED_OUT] = {"TO", "TIMEOUT", "TimeLimit"},
    [JOB_OUT_OF_MEMORY] = {"OOM", "OUT_OF_MEMORY", "OutOfMemory"},
    [JOB_CANCELLED] = {"CA", "CANCELLED"},
    [JOB_SKIPPED] = {"CA", "CANCELLED", "DependencyNeverSatisfied"},
    [JOB_LOST] = {"NF", "NODE_FAIL", "NodeDown"},
    [JOB_STATE_COUNT] = {"S", "SUSPENDED"},
    {"CG", "COMPLETING"},
    {"CF", "CONFIGURING"},
    {"PR", "PREEMPTED"},
    {"BF", "BOOT_FAIL"},
    {"DL", "DEADLINE"},
    {"RQ", "REQUEUED"},
    {"RS", "RESIZING"},
    {"SE", "SPECIAL_EXIT"},
    {"ST", "STOPPED"},
};

static const char *const reasons[][2] = {
    {"resources", "Resources"},
    {"order", "Priority"},
    {"promise", "Priority"},
    {"reservation", "Reservation"},
    {"quota", "AssocMaxJobsLimit"},
    {"dependency", "Dependency"},
    {"held", "JobHeldUser"},
    {"not_before", "BeginTime"},
    {"requirements", "BadConstraints"},
    {"node_down", "ReqNodeNotAvail"},
};

static const char *reason_of(const json_t *job)
{
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (g_strcmp0(string_at(job, "cause"), reasons[i][0]) == 0)
            return reasons[i][1];
    return states[state_of(job)].reason;
}

static void describe_run(json_t *job)
{
    bool was_signalled = integer_at(json_object_get(job, "attempt"), "signal") != 0;
    put_filled(job, "exit", was_signalled ? "0:{attempt.signal}" : "{exit_code|0}:0");
    put_parts(job, "tres",
              (const char *[]){"cpu={total_cpus}", ",mem={total_mem:slurm}", ",node={nodes}",
                               ",gres/gpu={total_gpus}", nullptr});
    put_same(job, "start", state_of(job) <= JOB_QUEUED ? "planned_start" : "started");
    put_same(job, "end", job_has_ended(job) ? "ended" : "estimated_end");
}

void slurm_describe_job(json_t *job)
{
    put_filled(job, "job_id",
               flag_at(job, "is_folded") ? "{number}_[{index}]"
               : string_at(job, "index") ? "{number}_{index}"
                                         : "{number}");
    size_t state = flag_at(job, "suspended") ? JOB_STATE_COUNT : state_of(job);
    put_string(job, "code", states[state].code);
    put_string(job, "status", states[state].status);
    const char *reason = reason_of(job);
    put_string(job, "reason", reason ? reason : "None");
    g_autofree char *hosts =
        string_at(job, "hosts") ? slurm_hosts_text(string_at(job, "hosts")) : nullptr;
    put_string(job, "node_list", hosts);
    put_filled(job, "where", reason || !hosts ? "({reason})" : "{node_list}");
    describe_run(job);
}

void slurm_describe_node(json_t *node)
{
    static const char *const words[][2] = {{"idle", "idle"},       {"mix", "mixed"},
                                           {"alloc", "allocated"}, {"drain", "drained"},
                                           {"drng", "draining"},   {"down", "down"}};
    const char *state = string_at(node, "state");
    bool is_used = integer_at(node, "used_cpus") > 0;
    size_t row = g_str_equal(state, "up")        ? is_used + (integer_at(node, "free_cpus") == 0)
                 : g_str_equal(state, "drained") ? 3 + is_used
                                                 : 5;
    put_string(node, "code", words[row][0]);
    put_string(node, "status", words[row][1]);
    if (integer_at(node, "gpus") > 0)
        put_filled(node, "gres", "gpu:{gpus}");
}

/* "0-8:2" becomes "0,2,4,6,8". */
static gboolean spell_out_steps(const GMatchInfo *match, GString *out, gpointer)
{
    g_autofree char *text = g_match_info_fetch(match, 0);
    ArrayRange range;
    if (!array_range_parse(text, &range, nullptr))
        g_string_append(out, text);
    else
        for (int32_t i = 0; i < range.count; i++)
            g_string_append_printf(out, "%s%" PRId64, i > 0 ? "," : "", array_index_at(&range, i));
    return FALSE;
}

/* Also as squeue shows arrays: 9_[1-9:2%4]. */
bool slurm_ids_add(json_t *ids, const char *list, GError **error)
{
    g_autoptr(GRegex) throttles = g_regex_new("%(\\d+|chain)", G_REGEX_RAW, 0, nullptr);
    g_autoptr(GRegex) steps = g_regex_new("\\d+-\\d+:\\d+", G_REGEX_RAW, 0, nullptr);
    g_autofree char *ranges = g_regex_replace_literal(throttles, list, -1, 0, "", 0, nullptr);
    g_autofree char *plain =
        g_regex_replace_eval(steps, ranges, -1, 0, 0, spell_out_steps, nullptr, nullptr);
    g_autoptr(GPtrArray) words = slurm_hosts_parse(plain, nullptr);
    bool is_read = words && words->len > 0;
    for (guint i = 0; is_read && i < words->len; i++) {
        JobRef ref;
        is_read = !strchr(words->pdata[i], '.') &&
                  foreign_ref_parse(words->pdata[i], &ref, nullptr) &&
                  json_array_append_new(ids, json_string(job_ref_text(ref).text)) == 0;
    }
    return is_read || fail(error, ROTA_ERROR_INVALID, "Invalid job id %.100s", list);
}

char *slurm_states_parse(const char *list, GError **error)
{
    g_autoptr(GString) codes = g_string_new(nullptr);
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    for (char **word = words; *word; word++) {
        size_t before = codes->len;
        for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
            if (!g_ascii_strcasecmp(*word, "all") || !g_ascii_strcasecmp(*word, states[i].code) ||
                !g_ascii_strcasecmp(*word, states[i].status))
                append_listed(codes, states[i].code);
        if (codes->len == before) {
            set_error(error, ROTA_ERROR_INVALID, "Invalid job state specified: %.100s", *word);
            return nullptr;
        }
    }
    return g_strdup(codes->str);
}

/* ---- Lists of hosts ---- */

static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

static bool share_stem(const char *one, const char *other)
{
    size_t stem = stem_length(one);
    return other && one[stem] && stem_length(other) == stem && other[stem] &&
           strncmp(one, other, stem) == 0;
}

static bool is_next(const char *digits, const char *later)
{
    g_autofree char *next = g_strdup_printf("%0*" PRIu64, (int)strlen(digits),
                                            (uint64_t)g_ascii_strtoull(digits, nullptr, 10) + 1);
    return g_str_equal(next, later);
}

/* Returns the last name that went between the brackets. */
static char **append_ranges(GString *text, char **name)
{
    size_t stem = stem_length(*name);
    g_string_insert_c(text, (gssize)(text->len - strlen(*name + stem)), '[');
    for (; share_stem(*name, name[1]); name++) {
        bool follows = is_next(*name + stem, name[1] + stem);
        if (!follows || !share_stem(name[1], name[2]) || !is_next(name[1] + stem, name[2] + stem))
            g_string_append_printf(text, "%c%s", follows ? '-' : ',', name[1] + stem);
    }
    g_string_append_c(text, ']');
    return name;
}

char *slurm_hosts_text(const char *hosts)
{
    GString *text = g_string_new(nullptr);
    g_auto(GStrv) names = g_strsplit(hosts, ",", -1);
    for (char **name = names; *name; name++) {
        append_listed(text, *name);
        if (share_stem(*name, name[1]))
            name = append_ranges(text, name);
    }
    return g_string_free(text, FALSE);
}
