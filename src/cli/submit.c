/* submit.c - `rota submit`: one job from the command line, or many from a file. */
#include "cli/job_view.h"
#include "cli/output.h"
#include "cli/params.h"
#include "cli/submission.h"
#include "formats/request_json.h"
#include "protocol/rpc.h"

#include <stdio.h>

enum { PART_SIZE = 1 << 20 }; /* a part is sent once its lines have so many bytes */

/* A file of requests on its way to the daemon, which keeps the parts until the last has come. */
typedef struct {
    Client *client;
    LineReader *reader;
    Request *inheritance;
    json_t *part;
    size_t part_size;
    bool awaits_reply;    /* the part before is with the daemon while we read the next */
    GArray *line_numbers; /* size_t, of each request so far */
} Batch;

static void batch_clear(Batch *batch)
{
    client_free(batch->client);
    line_reader_free(batch->reader);
    request_free(batch->inheritance);
    json_decref(batch->part);
    g_array_unref(batch->line_numbers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Batch, batch_clear)

static json_t *batch_receive(Batch *batch, GError **error)
{
    size_t length = 0;
    const char *line = client_receive(batch->client, &length, error);
    g_autoptr(json_t) about = nullptr;
    json_t *reply = line ? rpc_reply_parse(line, length, &about, error) : nullptr;
    if (json_object_get(about, "job") && integer_at(about, "job") < batch->line_numbers->len)
        g_prefix_error(error, "%s:%zu: ", line_reader_name(batch->reader),
                       g_array_index(batch->line_numbers, size_t, integer_at(about, "job")));
    return reply;
}

static bool batch_send(Batch *batch, bool more, GError **error)
{
    g_autoptr(json_t) reply = batch->awaits_reply ? batch_receive(batch, error) : json_null();
    json_object_set_new(batch->part, "more", json_boolean(more));
    if (!reply || !client_send(batch->client, "submit", json_incref(batch->part), error))
        return false;
    json_object_del(batch->part, "defaults");
    json_array_clear(json_object_get(batch->part, "jobs"));
    batch->part_size = 0;
    batch->awaits_reply = true;
    return true;
}

/* Read here, because only we know the directory and the time zone that the line is meant in. */
static bool batch_add(Batch *batch, const Line *line, GError **error)
{
    g_autoptr(json_t) object = json_line_parse(batch->reader, line, error);
    if (!object)
        return false;
    g_autoptr(Request) request = request_from_json(object, nullptr, time_now(), error);
    if (!request || !submission_anchor(request, batch->inheritance, error))
        return line_reader_blame(batch->reader, error);

    json_t *jobs = json_object_get(batch->part, "jobs");
    json_array_append_new(jobs, request_to_json(request, FIELDS_ALL));
    g_array_append_vals(batch->line_numbers, &line->number, 1);
    batch->part_size += line->length;
    return (json_array_size(jobs) < RPC_PAGE_MAX && batch->part_size < PART_SIZE) ||
           batch_send(batch, true, error);
}

static bool batch_open(Batch *batch, const Call *call, GError **error)
{
    if (call->operand_count > 0)
        return fail_usage(error, "--from takes its commands from the file, not from '%s'",
                          call->operands[0]);
    g_autoptr(Request) options = request_from_options(call, error);
    batch->inheritance = options ? submission_inheritance(error) : nullptr;
    if (!batch->inheritance || !submission_anchor(options, batch->inheritance, error))
        return false;
    if (options->key)
        return fail_usage(error, "a key names one job: give each line of the file its own");
    request_override(batch->inheritance, options);
    batch->part = submission_params(batch->inheritance, call_has(call, "dry-run"));
    batch->reader = line_reader_open(call_value(call, "from"), error);
    batch->client = batch->reader ? client_open(error) : nullptr;
    return batch->client != nullptr;
}

static json_t *submit_file(const Call *call, GError **error)
{
    g_auto(Batch) batch = {.line_numbers = g_array_new(FALSE, FALSE, sizeof(size_t))};
    if (!batch_open(&batch, call, error))
        return nullptr;
    for (Line line; line_reader_next(batch.reader, &line);)
        if (line.text[strspn(line.text, " \t")] && !batch_add(&batch, &line, error))
            return nullptr;
    if (!line_reader_finish(batch.reader, error) || !batch_send(&batch, false, error))
        return nullptr;
    json_t *reply = batch_receive(&batch, error);
    if (!reply)
        submission_explain_doubt(error);
    say_warnings(json_object_get(reply, "warnings"));
    return reply;
}

static json_t *submit_one(const Call *call, GError **error)
{
    g_autoptr(Request) request = submission_request(call, error);
    g_autoptr(Client) client = request ? client_open(error) : nullptr;
    return client ? submission_send(client, request, call_has(call, "dry-run"), error) : nullptr;
}

static void print_dry_run(const json_t *jobs)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        print_job(job);
        bool waits = json_array_size(json_object_get(job, "causes")) > 0;
        puts(waits ? "\nIt would wait:" : "\nIt would start at once.");
        print_causes(job);
        putchar('\n');
    }
    puts("Nothing was submitted.");
}

static void print_ids(const json_t *reply)
{
    const json_t *ids = json_object_get(reply, "ids");
    for (size_t i = 0; i < json_array_size(ids); i++)
        puts(json_string_value(json_array_get(ids, i)));
    size_t repeated = json_array_size(json_object_get(reply, "repeated"));
    if (repeated > 0 && json_array_size(ids) == 1)
        say("that key was used before, so this is the earlier job");
    else if (repeated > 0)
        say("%zu of the keys were used before, so those are the earlier jobs", repeated);
}

static bool run_submit(Call *call, GError **error)
{
    bool is_file = call_has(call, "from");
    g_autoptr(json_t) reply = is_file ? submit_file(call, error) : submit_one(call, error);
    if (!reply)
        return false;
    json_t *jobs = json_object_get(reply, "jobs");
    if (!call_has(call, "json")) {
        if (jobs)
            print_dry_run(jobs);
        else
            print_ids(reply);
    } else if (jobs) {
        print_json(json_incref(is_file ? jobs : json_array_get(jobs, 0)));
    } else {
        if (!is_file)
            json_object_set(reply, "id", json_array_get(json_object_get(reply, "ids"), 0));
        print_json(json_incref(reply));
    }
    return true;
}

const Command submit_command = {
    .name = "submit",
    .operands = "SCRIPT [ARGUMENT...] | -- COMMAND [ARGUMENT...]",
    .summary = "queue a job, and print its id",
    .details = "The job gets this directory, environment, umask and limits, and its arguments\n"
               "exactly as given. A script is copied now; options here override its #ROTA lines.\n"
               "Durations look like 90s, 1h30m or 01:30:00, and sizes like 512M or 4G.\n\n"
               "  rota submit -c 4 -m 8G -t 2h -- make -j4\n"
               "  rota submit --array 1-100%10 --after 7 step.sh\n"
               "  rota submit --shell 'sort big.txt | uniq -c > counts.txt'\n"
               "  echo '{\"command\": [\"date\"], \"time\": 60}' | rota submit --from -",
    .request_fields = FIELDS_ALL,
    .options =
        (const Option[]){
            {"from", 0, "FILE", "all or none of the jobs in a JSON Lines file; - is stdin"},
            {"dry-run", 0, nullptr, "submit nothing; show the job, and when it would start"},
            OPTION_JSON,
            {},
        },
    .most_operands = ANY_NUMBER,
    .takes_command_line = true,
    .run = run_submit,
};
