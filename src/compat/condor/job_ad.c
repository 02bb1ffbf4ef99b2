#include "compat/condor/job_ad.h"

#include "cli/view.h"
#include "compat/condor/recipe.h"

Duration job_run_time(const json_t *job)
{
    Time started = time_at(job, "started");
    return started == TIME_NEVER ? 0 : MAX(0, MIN(time_at(job, "ended"), time_now()) - started);
}

static void put_instant(json_t *ad, const char *name, Time instant)
{
    if (instant != TIME_NEVER)
        ad_put_integer(ad, name, instant / SECOND);
}

/* A listing gives 128 + N after signal N, so only the job in full can tell that from an exit. */
static void put_ending(json_t *ad, Invocation *call, const json_t *job)
{
    int64_t code = integer_at(job, "exit_code");
    g_autoptr(json_t) whole =
        code > 128
            ? invocation_ask(call, "show", json_pack("{ss}", "id", string_at(job, "id")), nullptr)
            : nullptr;
    const json_t *attempts = json_object_get(whole, "attempts");
    int64_t number = integer_at(json_array_get(attempts, json_array_size(attempts) - 1), "signal");
    ad_put_expression(ad, "ExitBySignal", number ? "true" : "false");
    ad_put_integer(ad, number ? "ExitSignal" : "ExitCode", number ? number : code);
    put_instant(ad, "CompletionDate", time_at(job, "ended"));
}

static json_t *listed_ad(Invocation *call, const json_t *job)
{
    enum { VANILLA = 5 };
    json_t *ad = json_object();
    CondorId id = condor_id_of(job);
    Status status = status_of(job);
    ad_put_integer(ad, "ClusterId", id.cluster);
    ad_put_integer(ad, "ProcId", id.process);
    ad_put_integer(ad, "JobStatus", status);
    ad_put_integer(ad, "JobUniverse", VANILLA);
    ad_put_integer(ad, "JobPrio", integer_at(job, "priority"));
    ad_put_string(ad, "Owner", string_at(job, "user"));
    ad_put_string(ad, "AcctGroup", string_at(job, "account"));
    ad_put_integer(ad, "RequestCpus", integer_at(job, "cpus"));
    if (integer_at(job, "gpus") > 0)
        ad_put_integer(ad, "RequestGpus", integer_at(job, "gpus"));
    if (integer_at(job, "mem") > 0)
        ad_put_integer(ad, "RequestMemory", integer_at(job, "mem") >> 20);
    put_instant(ad, "QDate", time_at(job, "submitted"));
    put_instant(ad, "JobCurrentStartDate", time_at(job, "started"));
    ad_put_integer(ad, "RemoteWallClockTime", job_run_time(job) / SECOND);
    if (status == STATUS_COMPLETED)
        put_ending(ad, call, job);
    return ad;
}

static json_t *details_ad(const Details *details, json_t *recipe)
{
    static const char *const typed[] = {"LeaveJobInQueue", "TransferExecutable", "JobMaxRetries",
                                        nullptr};
    json_t *ad = json_object();
    const json_t *request = json_object_get(details->shown, "request");
    ad_put_expression(ad, "Requirements", string_at(request, "require"));
    ad_put_expression(ad, "Rank", string_at(request, "rank"));
    ad_put_string(ad, "Iwd", string_at(details->shown, "directory"));
    ad_put_string(ad, "Cmd",
                  json_string_value(json_array_get(json_object_get(details->shown, "command"), 0)));
    const char *name;
    json_t *value;
    json_object_foreach(recipe, name, value)
    {
        const char *text = json_string_value(value);
        size_t length = strlen(text);
        bool is_list = g_str_equal(name, "Arguments") || g_str_equal(name, "Environment");
        if (is_list && *text == '"') {
            g_autoptr(GString) inside = g_string_new_len(text + 1, (gssize)length - 2);
            g_string_replace(inside, "\"\"", "\"", 0);
            ad_put_string(ad, name, inside->str);
        } else if (*name == '+' || g_strv_contains(typed, name)) {
            ad_put_expression(ad, name + (*name == '+'), text);
        } else {
            ad_put_string(ad, g_str_equal(name, "Arguments") ? "Args" : name, text);
        }
    }
    return ad;
}

bool report_add_job(Report *report, Invocation *call, Details *details, const json_t *job)
{
    CondorId id = condor_id_of(job);
    g_autoptr(json_t) ad = report_reads_ads(report) ? listed_ad(call, job) : nullptr;
    if (ad && report_reads_beyond(report, ad)) {
        g_autoptr(json_t) recipe = details_recipe(details, call, id);
        g_autoptr(json_t) more = details_ad(details, recipe);
        ad_put_missing(ad, more); /* nobody's +JobStatus may pass for the real one */
    }
    return report_add(report, condor_id_text(id).text, ad);
}
