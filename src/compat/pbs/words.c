/* words.c - PBS's words for rota's jobs, and its forms of attributes. */
#include "cli/job_view.h"

#include "compat/pbs/pbs.h"

#include <stdio.h>

const Attribute pbs_job_attributes[] = {
    {"Job_Name", "{name}"},
    {"Job_Owner", "{user}@" PBS_SERVER},
    {"resources_used.cput", "{attempt.cpu_time:hours}"},
    {"resources_used.mem", "{attempt.peak_mem:kib}kb"},
    {"resources_used.ncpus", "{held_cpus}"},
    {"resources_used.walltime", "{elapsed:hours}"},
    {"job_state", "{code}"},
    {"queue", "{queue}"},
    {"server", PBS_SERVER},
    {"Account_Name", "{account}"},
    {"ctime", "{submitted:ctime}"},
    {"Error_Path", PBS_SERVER ":{error}"},
    {"exec_host", "{exec_host}"},
    {"exec_vnode", "{exec_vnode}"},
    {"Hold_Types", "{hold|n}"},
    {"mtime", "{changed:ctime}"},
    {"Output_Path", PBS_SERVER ":{output}"},
    {"Priority", "{priority}"},
    {"qtime", "{submitted:ctime}"},
    {"Resource_List.mem", "{total_mem:pbs}"},
    {"Resource_List.ncpus", "{total_cpus}"},
    {"Resource_List.ngpus", "{total_gpus}"},
    {"Resource_List.nodect", "{nodes}"},
    {"Resource_List.place", "scatter"},
    {"Resource_List.select", "{nodes}:{chunk}"},
    {"Resource_List.walltime", "{time:hours}"},
    {"stime", "{attempt.started:ctime}"},
    {"obittime", "{ended:ctime}"},
    {"jobdir", "{directory}"},
    {"comment", "{comment}"},
    {"etime", "{submitted:ctime}"},
    {"run_count", "{attempt.number}"},
    {"Exit_status", "{exit_status}"},
    {"exit_status", "{torque_exit_status}"},
    {"array", "{is_array}"},
    {"array_indices_submitted", "{array}"},
    {"array_index", "{index}"},
    {"estimated.start_time", "{expected:ctime}"},
    {},
};

bool is_torque()
{
    return g_strcmp0(g_getenv("ROTA_PBS_FLAVOR"), "torque") == 0;
}

static const char *state_letter(const json_t *job)
{
    JobState state = state_of(job);
    if (job_state_is_final(state))
        return is_torque()                                              ? "C"
               : string_at(job, "index") && !flag_at(job, "is_history") ? "X"
                                                                        : "F";
    if (string_at(job, "array") && time_at(job, "started") != TIME_NEVER && state != JOB_HELD)
        return is_torque() ? "R" : "B";
    if (state >= JOB_STARTING)
        return flag_at(job, "suspended") ? "S" : "R";
    if (g_strcmp0(string_at(job, "cause"), "not_before") == 0)
        return "W";
    return state == JOB_QUEUED ? "Q" : "H";
}

/* null for a job that has not ended, or never ran. */
static json_t *exit_status(const json_t *job)
{
    enum { NOT_STARTED = -1, OVER_MEMORY = -27, OVER_WALLTIME = -29, SIGNALLED = 256 };
    const json_t *attempt = json_object_get(job, "attempt");
    JobState state = state_of(job);
    if (job_state_is_final(state) && string_at(job, "array"))
        return json_integer(state != JOB_SUCCEEDED);
    if (!job_state_is_final(state) || !attempt)
        return nullptr;
    return json_integer(state == JOB_TIMED_OUT          ? OVER_WALLTIME
                        : state == JOB_OUT_OF_MEMORY    ? OVER_MEMORY
                        : integer_at(attempt, "signal") ? SIGNALLED + integer_at(attempt, "signal")
                        : json_is_integer(json_object_get(job, "exit_code"))
                            ? integer_at(job, "exit_code")
                            : NOT_STARTED);
}

static void describe_hosts(json_t *job)
{
    g_autoptr(GString) hosts = g_string_new(nullptr);
    g_autoptr(GString) vnodes = g_string_new(nullptr);
    g_auto(GStrv) names = g_strsplit(string_at(job, "hosts"), ",", -1);
    for (char **name = names; *name; name++) {
        g_string_append_printf(hosts, "%s%s", name > names ? "+" : "", *name);
        template_fill(hosts, integer_at(job, "cpus") > 1 ? "/0*{cpus}" : "/0", job);
        g_string_append_printf(vnodes, "%s(%s:%s)", name > names ? "+" : "", *name,
                               string_at(job, "chunk"));
    }
    put_string(job, "exec_host", hosts->str);
    put_string(job, "exec_vnode", vnodes->str);
    put_same(job, "held_cpus", "total_cpus");
}

void pbs_describe_job(json_t *job)
{
    JobState state = state_of(job);
    put_filled(job, "job_id",
               string_at(job, "index") || string_at(job, "array") ? "{number}[{index|}]." PBS_SERVER
                                                                  : "{number}." PBS_SERVER);
    put_string(job, "code", state_letter(job));
    put(job, is_torque() ? "torque_exit_status" : "exit_status", exit_status(job));
    put_string(job, "hold", state == JOB_HELD ? "u" : state == JOB_BLOCKED ? "s" : nullptr);
    put_string(job, "is_array", string_at(job, "array") ? "True" : nullptr);
    put_parts(job, "chunk",
              (const char *[]){"ncpus={cpus}", ":mem={mem:pbs}",
                               integer_at(job, "gpus") ? ":ngpus={gpus}" : nullptr, nullptr});
    put_same(job, "changed",
             job_state_is_final(state) ? "ended"
             : state > JOB_QUEUED      ? "started"
                                       : "submitted");
    if (state <= JOB_QUEUED)
        put_same(job, "expected", "planned_start");
    if (string_at(job, "cause"))
        put_filled(job, "comment", "Not Running: {cause}; see 'rota why {id}'");
    else
        put_same(job, "comment", "note");
    if (string_at(job, "hosts"))
        describe_hosts(job);
}

/* ---- Attributes ---- */

json_t *pbs_attributes(const Attribute *table, const json_t *object)
{
    json_t *attributes = json_object();
    g_autoptr(GString) text = g_string_new(nullptr);
    for (; table->name; table++)
        if (template_fill(g_string_truncate(text, 0), table->value, object))
            put_string(attributes, table->name, text->str);
    return attributes;
}

void pbs_print_attributes(json_t *attributes, int indent)
{
    const char *name;
    json_t *value;
    json_object_foreach(attributes, name, value)
        printf("%*s%s = %s\n", indent, "", name, json_string_value(value));
    putchar('\n');
}

json_t *pbs_nested(json_t *attributes)
{
    static const char *const texts[] = {"Job_Name", "queue",   "Account_Name",
                                        "Mom",      "comment", nullptr};
    json_t *nested = json_object(), *text;
    const char *name;
    json_object_foreach(attributes, name, text)
    {
        gint64 number;
        bool is_number = !g_strv_contains(texts, name) &&
                         g_ascii_string_to_signed(json_string_value(text), 10, INT64_MIN, INT64_MAX,
                                                  &number, nullptr);
        json_t *value = is_number ? json_integer(number) : json_incref(text);
        const char *dot = strchr(name, '.');
        g_autoptr(json_t) path =
            dot ? json_pack("{s%{so}}", name, (size_t)(dot - name), dot + 1, value)
                : json_pack("{so}", name, value);
        json_object_update_recursive(nested, path);
    }
    return nested;
}

void pbs_print_json(const char *key, json_t *members)
{
    g_autoptr(json_t) report = json_pack(
        "{sI ss ss sO*}", "timestamp", (json_int_t)(time_now() / SECOND), "pbs_version",
        PBS_VERSION, "pbs_server", PBS_SERVER, key, json_object_size(members) ? members : nullptr);
    json_dumpf(report, stdout, JSON_INDENT(4));
    putchar('\n');
}

bool pbs_wants_json(const Invocation *call, bool *wants_json, GError **error)
{
    const char *format = switch_value(call, "F");
    *wants_json = format != nullptr;
    return !format || g_ascii_strcasecmp(format, "json") == 0 ||
           fail(error, ROTA_ERROR_REFUSED, "-F %.100s cannot be honoured: use -F json", format);
}
