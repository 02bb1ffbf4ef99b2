/* rpc.h - JSON-RPC 2.0 messages, one on each line. docs/protocol.md lists the methods.
 *
 * Errors of the ROTA_ERROR domain cross the wire with their code. No I/O happens here.
 */
#pragma once

#include "base/json.h"

enum {
    RPC_LINE_MAX = 16 << 20, /* bytes in a request */
    RPC_PAGE_MAX = 1000,     /* jobs in one reply of a listing, and best in one part of a batch */
};

/* Faults in the envelope itself, with the standard's codes. */
typedef enum {
    RPC_NOT_JSON = -32700,
    RPC_NOT_A_REQUEST = -32600,
    RPC_NO_SUCH_METHOD = -32601,
} RpcFault;

#define RPC_FAULT (rpc_fault_quark())
GQuark rpc_fault_quark();

/* To and from the codes on the wire. */
int rpc_code_of(const GError *error);
RotaError rpc_error_of(int64_t code);

/* Appends the message and a newline. Instants keep their milliseconds and gain no noise. */
void rpc_append_line(GString *lines, const json_t *message);

/* ---- The caller's side ---- */

/* Takes `params`, which may be null. */
json_t *rpc_request_new(int64_t id, const char *method, json_t *params);

/* The result in a reply, or null with the error that it carries. If `data` is not null it receives
 * a reference to that error's data, or null. */
json_t *rpc_reply_parse(const char *line, size_t length, json_t **data, GError **error);

/* ---- The daemon's side ---- */

/* An object with a string "method" and an object "params"; "id" is missing in a notification. */
json_t *rpc_request_parse(const char *line, size_t length, GError **error);

/* Both borrow `id`, which is null if it is unknown, and take `result` or `data` (may be null). */
json_t *rpc_result_new(json_t *id, json_t *result);
json_t *rpc_error_new(json_t *id, const GError *error, json_t *data);
