#include "protocol/rpc.h"

G_DEFINE_QUARK(rota - rpc - fault, rpc_fault)

static const int wire_codes[] = {
    [ROTA_ERROR_INVALID] = -32602, [ROTA_ERROR_REFUSED] = 1, [ROTA_ERROR_NOT_FOUND] = 2,
    [ROTA_ERROR_DENIED] = 3,       [ROTA_ERROR_SYSTEM] = 4,
};

int rpc_code_of(const GError *error)
{
    if (error->domain == RPC_FAULT)
        return error->code;
    return wire_codes[error->domain == ROTA_ERROR ? error->code : ROTA_ERROR_SYSTEM];
}

RotaError rpc_error_of(int64_t code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wire_codes); i++)
        if (wire_codes[i] == code)
            return (RotaError)i;
    return ROTA_ERROR_INVALID;
}

void rpc_append_line(GString *lines, const json_t *message)
{
    g_autofree char *text = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(15));
    g_string_append_c(g_string_append(lines, text), '\n');
}

json_t *rpc_request_new(int64_t id, const char *method, json_t *params)
{
    return json_pack("{ss sI ss so*}", "jsonrpc", "2.0", "id", (json_int_t)id, "method", method,
                     "params", params);
}

json_t *rpc_reply_parse(const char *line, size_t length, json_t **data, GError **error)
{
    g_autoptr(json_t) reply = json_loadb(line, length, 0, nullptr);
    json_t *result = json_object_get(reply, "result");
    json_t *failure = json_object_get(reply, "error");
    if (data)
        *data = json_incref(json_object_get(failure, "data"));
    if (result)
        return json_incref(result);

    int code = 0;
    const char *message = nullptr;
    if (json_unpack(failure, "{si ss}", "code", &code, "message", &message) == 0)
        set_error(error, rpc_error_of(code), "%s", message);
    else
        set_error(error, ROTA_ERROR_SYSTEM, "the daemon's reply is not JSON-RPC");
    return nullptr;
}

json_t *rpc_request_parse(const char *line, size_t length, GError **error)
{
    json_error_t fault;
    g_autoptr(json_t) request = json_loadb(line, length, JSON_REJECT_DUPLICATES, &fault);
    if (!request) {
        g_set_error(error, RPC_FAULT, RPC_NOT_JSON, "byte %d: %s", fault.position, fault.text);
        return nullptr;
    }
    json_t *params = json_object_get(request, "params");
    if (g_strcmp0(string_at(request, "jsonrpc"), "2.0") != 0 ||
        !json_is_string(json_object_get(request, "method")) ||
        (params && !json_is_object(params))) {
        g_set_error(error, RPC_FAULT, RPC_NOT_A_REQUEST,
                    "a request is an object with jsonrpc \"2.0\", id, method and named params");
        return nullptr;
    }
    if (!params)
        json_object_set_new(request, "params", json_object());
    return g_steal_pointer(&request);
}

json_t *rpc_result_new(json_t *id, json_t *result)
{
    return json_pack("{ss sO? so}", "jsonrpc", "2.0", "id", id, "result", result);
}

json_t *rpc_error_new(json_t *id, const GError *error, json_t *data)
{
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    return json_pack("{ss sO? s{si ss so*}}", "jsonrpc", "2.0", "id", id, "error", "code",
                     rpc_code_of(error), "message", message, "data", data);
}
