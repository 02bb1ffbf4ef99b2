/* requests.h - requests to and from the form in which they are stored.
 *
 * A script, and the surroundings (environment, umask and rlimits), are texts of their own, named by
 * their digests, so that equal ones are stored once and parsed once.
 */
#pragma once

#include "model/request.h"
#include "server/ledger.h"

/* Packs the requests of one batch. */
typedef struct Packer Packer;

Packer *packer_new();
void packer_free(Packer *packer); /* accepts null */

/* It has no id, uid or gid yet. */
StoredRequest *packer_pack(Packer *packer, const Request *request);
size_t packer_size(const Packer *packer);              /* of all that it has packed, in bytes */
void packer_hand_over(Packer *packer, Ledger *ledger); /* the texts */

/* Rewrites the part that belongs to the job alone. */
void stored_request_update(StoredRequest *stored, const Request *request);

typedef struct {
    Request *request; /* without its user */
    StoredRequest *stored;
} LoadedRequest;

void loaded_request_clear(LoadedRequest *loaded);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LoadedRequest, loaded_request_clear)

/* Keeps the texts that were parsed last. */
typedef struct RequestLoader RequestLoader;

RequestLoader *request_loader_new(Ledger *ledger);
void request_loader_free(RequestLoader *loader);

bool request_load(RequestLoader *loader, JobId id, LoadedRequest *loaded, GError **error);
