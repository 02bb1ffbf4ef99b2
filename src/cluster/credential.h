/* credential.h - all that a controller or a node needs to reach NATS, as one private file. */
#pragma once

#include "base/json.h"

/* The name in nats-server's certificate, whatever its address. No node can have it. */
#define BROKER_NAME "rota-nats.invalid"

/* Below a controller's folder. */
#define CONTROLLER_CREDENTIAL "cluster/controller.json"
#define NODE_CREDENTIALS "cluster/nodes"

typedef struct {
    const char *name;                          /* of the node; "" for a controller */
    const char *address;                       /* of nats-server: HOST:PORT */
    const char *authority, *certificate, *key; /* PEM */
    json_t *holder;                            /* of the strings, if it was loaded */
} Credential;

bool credential_load(const char *path, Credential *credential, GError **error);
bool credential_save(const Credential *credential, const char *path, GError **error);
void credential_clear(Credential *credential);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credential, credential_clear)

/* Whole or not at all, and for its owner alone. */
bool write_private_file(const char *path, const char *text, GError **error);
