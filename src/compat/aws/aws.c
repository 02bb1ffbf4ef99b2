#include "compat/aws/aws.h"

#include "compat/aws/operation.h"
#include "compat/aws/signature.h"

enum { BODY_SIZE_MAX = 64 << 10, PAGE_SIZE_MAX = 100, FORBIDDEN = 403, TOO_MANY = 429 };

#define LOGS_TARGET "Logs_20140328."

static const struct {
    const char *name; /* a path of Batch, or a target of Logs */
    Stage *begin;
} operations[] = {
    {"/v1/submitjob", submit_job},
    {"/v1/describejobs", describe_jobs},
    {"/v1/listjobs", list_jobs},
    {"/v1/canceljob", cancel_job},
    {"/v1/terminatejob", terminate_job},
    {"/v1/registerjobdefinition", register_job_definition},
    {"/v1/deregisterjobdefinition", deregister_job_definition},
    {"/v1/describejobdefinitions", describe_job_definitions},
    {"/v1/describejobqueues", describe_job_queues},
    {"/v1/describecomputeenvironments", describe_compute_environments},
    {LOGS_TARGET "GetLogEvents", get_log_events},
};

static void operation_free(void *data)
{
    g_autofree Operation *operation = data;
    g_free(operation->region);
    g_free(operation->invocation);
    json_decref(operation->body);
    json_decref(operation->notes);
}

static void refuse(Exchange *exchange, int status, const char *type, const char *message)
{
    g_autofree char *text = g_utf8_make_valid(message, -1);
    exchange_set_header(exchange, "x-amzn-ErrorType", type);
    exchange_reply_json(exchange, status, json_pack("{ss ss}", "__type", type, "message", text));
}

static void refuse_for(const Operation *operation, const GError *error)
{
    bool is_ours = g_error_matches(error, ROTA_ERROR, ROTA_ERROR_SYSTEM);
    bool is_missing = g_error_matches(error, ROTA_ERROR, ROTA_ERROR_NOT_FOUND);
    const char *type = is_ours                   ? "ServerException"
                       : !operation->is_for_logs ? "ClientException"
                       : is_missing              ? "ResourceNotFoundException"
                                                 : "InvalidParameterException";
    refuse(operation->exchange, is_ours ? HTTP_INTERNAL : HTTP_BADREQUEST, type, error->message);
}

static void on_result(Exchange *exchange, json_t *taken, const GError *failure, json_t *)
{
    Operation *operation = exchange->state;
    g_autoptr(json_t) result = taken;
    g_autoptr(GError) error = nullptr;
    if (failure || !operation->next(operation, result, &error))
        refuse_for(operation, failure ? failure : error);
}

bool operation_call(Operation *operation, const char *method, json_t *params, Stage *next)
{
    operation->next = next;
    exchange_call_later(operation->exchange, method, params, on_result);
    return true;
}

bool operation_reply(Operation *operation, json_t *reply)
{
    exchange_reply_json(operation->exchange, HTTP_OK, reply);
    return true;
}

bool operation_reply_page(Operation *operation, const char *key, json_t *items, GError **error)
{
    g_autoptr(json_t) all = items;
    json_int_t most = PAGE_SIZE_MAX;
    const char *token = "";
    guint64 first = 0;
    if (!aws_unpack(operation->body, "paging", error, "{s?I s?s}", "maxResults", &most, "nextToken",
                    &token))
        return false;
    if (*token && !g_ascii_string_to_unsigned(token, 10, 0, G_MAXINT, &first, nullptr))
        return fail(error, ROTA_ERROR_INVALID, "that nextToken is not from a reply");
    size_t end = first + (size_t)CLAMP(most, 1, PAGE_SIZE_MAX);
    json_t *page = json_array();
    for (size_t i = first; i < MIN(end, json_array_size(all)); i++)
        json_array_append(page, json_array_get(all, i));
    return operation_reply(
        operation, json_pack("{so so*}", key, page, "nextToken",
                             end < json_array_size(all) ? json_sprintf("%zu", end) : nullptr));
}

static void begin(Exchange *exchange, Stage *first, bool is_for_logs, Signer *signer)
{
    size_t size = 0;
    const char *text = exchange_body(exchange, &size);
    Operation *operation = exchange->state = g_new(Operation, 1);
    *operation = (Operation){
        .exchange = exchange,
        .is_for_logs = is_for_logs,
        .region = g_steal_pointer(&signer->region),
        .invocation = g_strdup(exchange_header(exchange, "amz-sdk-invocation-id")),
        .body = json_loadb(text, size, JSON_REJECT_DUPLICATES, nullptr),
        .notes = json_object(),
        .next = first,
    };
    exchange->free_state = operation_free;
    if (json_is_object(operation->body))
        on_result(exchange, nullptr, nullptr, nullptr);
    else
        refuse(exchange, HTTP_BADREQUEST, "SerializationException", "send a JSON object");
}

static void admit(Exchange *exchange, Stage *first, bool is_for_logs)
{
    g_auto(Signer) signer = {};
    g_autoptr(GError) error = nullptr;
    if (exchange->body_size > BODY_SIZE_MAX) {
        refuse(exchange, HTTP_BADREQUEST, "ClientException", "a request may take at most 64K");
        return;
    }
    if (!signature_verify(exchange, is_for_logs ? "logs" : "batch", &signer, &error)) {
        refuse(exchange, FORBIDDEN, signer.fault, error->message);
        return;
    }
    Login login = exchange_log_in(exchange, signer.token);
    if (login == LOGIN_DONE)
        begin(exchange, first, is_for_logs, &signer);
    else if (login == LOGIN_TOO_BUSY)
        refuse(exchange, TOO_MANY, "TooManyRequestsException", "too many requests are under way");
    else
        refuse(exchange, FORBIDDEN, "UnrecognizedClientException", "that key's user is unknown");
}

bool aws_serve(Exchange *exchange)
{
    const char *target = exchange_header(exchange, "X-Amz-Target");
    const char *name = target ? target : exchange_path(exchange);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        if (g_str_equal(name, operations[i].name) && g_str_equal(exchange_verb(exchange), "POST")) {
            admit(exchange, operations[i].begin, g_str_has_prefix(name, LOGS_TARGET));
            return true;
        }
    }
    const char *authorization = exchange_header(exchange, "Authorization");
    if (!authorization || !g_str_has_prefix(authorization, SIGNATURE_SCHEME))
        return false;
    refuse(exchange, HTTP_BADREQUEST, "ClientException",
           "rota does not have this operation; queues and nodes are set in rota.yaml");
    return true;
}
