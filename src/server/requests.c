#include "server/requests.h"

#include "formats/request_json.h"

#define FIELDS_SURROUNDINGS                                                                        \
    (FIELD_BIT(FIELD_ENVIRONMENT) | FIELD_BIT(FIELD_UMASK) | FIELD_BIT(FIELD_RLIMITS))
#define FIELDS_OWN (FIELDS_ALL & ~(FIELDS_SURROUNDINGS | FIELD_BIT(FIELD_SCRIPT)))

enum {
    DIGEST_BYTES = 18, /* of a SHA-256 */
    PARSED_TEXTS_SIZE_MAX = 16 << 20,
};

struct Packer {
    GHashTable *texts; /* by digest */
    size_t size;
    /* Neighbours mostly share their texts, which then need not be written out to be compared. */
    Request *last;
    const char *last_surroundings, *last_script;
};

Packer *packer_new()
{
    Packer *packer = g_new0(Packer, 1);
    packer->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return packer;
}

void packer_free(Packer *packer)
{
    if (!packer)
        return;
    g_hash_table_unref(packer->texts);
    request_free(packer->last);
    g_free(packer);
}

static char *fields_text(const Request *request, FieldSet fields)
{
    g_autoptr(json_t) object = request_to_json(request, fields);
    return json_dumps(object, JSON_COMPACT);
}

static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 bytes[32];
    gsize length = sizeof bytes;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, bytes, &length);
    return g_base64_encode(bytes, DIGEST_BYTES);
}

/* The digest, which the packer keeps. */
static const char *add_text(Packer *packer, const Request *request, FieldSet fields)
{
    g_autofree char *text = fields_text(request, fields);
    g_autofree char *digest = digest_of(text);
    void *kept = digest;
    if (!g_hash_table_lookup_extended(packer->texts, digest, &kept, nullptr)) {
        kept = digest;
        packer->size += strlen(text);
        g_hash_table_insert(packer->texts, g_steal_pointer(&digest), g_steal_pointer(&text));
    }
    return kept;
}

static bool share_texts(const Request *a, const Request *b)
{
    bool same_rlimits = a->rlimits && b->rlimits ? a->rlimits->given == b->rlimits->given &&
                                                       memcmp(a->rlimits->soft, b->rlimits->soft,
                                                              sizeof a->rlimits->soft) == 0
                                                 : a->rlimits == b->rlimits;
    return same_rlimits && a->environment == b->environment && a->script == b->script &&
           a->umask == b->umask;
}

StoredRequest *packer_pack(Packer *packer, const Request *request)
{
    if (!packer->last || !share_texts(packer->last, request)) {
        request_free(packer->last);
        packer->last = request_copy(request);
        packer->last_surroundings = add_text(packer, request, FIELDS_SURROUNDINGS);
        packer->last_script =
            request->script ? add_text(packer, request, FIELD_BIT(FIELD_SCRIPT)) : nullptr;
    }
    StoredRequest *stored = g_new0(StoredRequest, 1);
    stored->key = g_strdup(request->key);
    stored->surroundings = g_strdup(packer->last_surroundings);
    stored->script = g_strdup(packer->last_script);
    stored_request_update(stored, request);
    packer->size += strlen(stored->body);
    return stored;
}

size_t packer_size(const Packer *packer)
{
    return packer->size;
}

void packer_hand_over(Packer *packer, Ledger *ledger)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, packer->texts);
    for (void *digest, *text; g_hash_table_iter_next(&iter, &digest, &text); g_free(digest)) {
        g_hash_table_iter_steal(&iter);
        ledger_put_text(ledger, digest, text);
    }
    g_clear_pointer(&packer->last, request_free);
}

void stored_request_update(StoredRequest *stored, const Request *request)
{
    g_free(stored->body);
    stored->body = fields_text(request, FIELDS_OWN);
}

struct RequestLoader {
    Ledger *ledger;
    GHashTable *parsed; /* digest to a Request with just that text's fields */
    size_t parsed_size;
};

RequestLoader *request_loader_new(Ledger *ledger)
{
    RequestLoader *loader = g_new0(RequestLoader, 1);
    loader->ledger = ledger;
    loader->parsed =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)request_free);
    return loader;
}

void request_loader_free(RequestLoader *loader)
{
    g_hash_table_unref(loader->parsed);
    g_free(loader);
}

static Request *parse_fields(const char *text, GError **error)
{
    g_autoptr(json_t) object = text ? json_loads(text, 0, nullptr) : nullptr;
    return request_from_json(object, nullptr, 0, error);
}

static bool lay_text_over(RequestLoader *loader, Request *request, const char *digest,
                          GError **error)
{
    Request *part = g_hash_table_lookup(loader->parsed, digest);
    if (!part) {
        g_autofree char *text = ledger_text(loader->ledger, digest);
        if (!(part = parse_fields(text, error)))
            return false;
        loader->parsed_size += strlen(text) + sizeof *part;
        if (loader->parsed_size > PARSED_TEXTS_SIZE_MAX) {
            g_hash_table_remove_all(loader->parsed);
            loader->parsed_size = 0;
        }
        g_hash_table_insert(loader->parsed, g_strdup(digest), part);
    }
    request_override(request, part);
    return true;
}

bool request_load(RequestLoader *loader, JobId id, LoadedRequest *loaded, GError **error)
{
    const StoredRequest *stored = loaded->stored = ledger_request(loader->ledger, id);
    loaded->request = parse_fields(stored ? stored->body : nullptr, error);
    if (stored && loaded->request &&
        lay_text_over(loader, loaded->request, stored->surroundings, error) &&
        (!stored->script || lay_text_over(loader, loaded->request, stored->script, error)))
        return true;
    g_prefix_error(error,
                   "the stored request of job %s is damaged: ", job_ref_text(JOB_REF(id)).text);
    return false;
}

void loaded_request_clear(LoadedRequest *loaded)
{
    g_clear_pointer(&loaded->request, request_free);
    g_clear_pointer(&loaded->stored, stored_request_free);
}
