/* client.h - calls to the daemon of the caller's instance, one at a time.
 *
 * Functions that take `params` take over the reference; it may be null. The daemon's refusals
 * arrive as errors of the ROTA_ERROR domain.
 */
#pragma once

#include "base/json.h"
#include "protocol/instance.h"

#define CLIENT_ERROR (client_error_quark())
GQuark client_error_quark();

typedef enum {
    CLIENT_ERROR_STOPPED, /* no daemon was started, or it was stopped */
    CLIENT_ERROR_CRASHED, /* none is running, but its socket is still there */
    CLIENT_ERROR_CUT_OFF, /* it went during a call, which may or may not have taken effect */
} ClientError;

typedef struct Client Client;

/* Starts a personal daemon if none is running. A system instance that is down is an error. */
Client *client_open(GError **error);
Client *client_open_if_running(GError **error);
void client_free(Client *client); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

const Instance *client_instance(const Client *client);

json_t *client_call(Client *client, const char *method, json_t *params, GError **error);

/* A call on a connection of its own. */
json_t *client_call_once(const char *method, json_t *params, GError **error);

/* The halves of a call, for a caller that works in between or reads the reply's text itself. The
 * line has no newline, and lasts until the next is received. */
bool client_send(Client *client, const char *method, json_t *params, GError **error);
const char *client_receive(Client *client, size_t *length, GError **error);

/* What a caller does while it waits for a reply. */
typedef struct {
    int fds[2];  /* `attend` is called when one is readable; -1 for none */
    int tick_ms; /* and at least so often; -1 for no need */
    bool (*attend)(void *data, GError **error); /* false ends the wait; may be null */
    void (*on_absence)(void); /* the daemon has gone and is not back at once; or null */
    void *data;
} Sideline;

/* A call that may take long and is harmless twice. It is sent again if the daemon restarts, with
 * what `params` then holds. A personal daemon that crashed is started again; one that was stopped
 * is waited for. */
json_t *client_await(Client *client, const char *method, json_t *params, const Sideline *sideline,
                     GError **error);
