#include "server/tokens.h"

#include "base/host.h"
#include "model/request_fields.h"
#include "server/values.h"

#include <pwd.h>

#define BEARER_PREFIX "rota_"
#define ACCESS_KEY_PREFIX "ROTA"
constexpr Duration LOGIN_LASTS = 10 * MINUTE;
enum { ID_LENGTH = 16, SECRET_LENGTH = 48, AWS_SECRET_LENGTH = 40, TOKENS_PER_USER = 200 };

static uid_t owner_of(const json_t *token)
{
    return (uid_t)integer_at(token, "uid");
}

static bool has_expired(const json_t *token)
{
    const json_t *expires = json_object_get(token, "expires");
    return json_is_number(expires) &&
           json_number_value(expires) * G_USEC_PER_SEC <= (double)g_get_real_time();
}

void tokens_restore(Server *server)
{
    json_t *stored = ledger_stored_fact(server->ledger, "tokens");
    server->tokens = stored ? stored : json_object();
}

static void save(Server *server)
{
    const char *id;
    json_t *token;
    void *next;
    json_object_foreach_safe(server->tokens, next, id, token) if (has_expired(token))
        json_object_del(server->tokens, id);
    ledger_put_fact(server->ledger, "tokens", json_deep_copy(server->tokens));
}

void tokens_end_transient(Server *server)
{
    size_t count = json_object_size(server->tokens);
    const char *id;
    json_t *token;
    void *next;
    json_object_foreach_safe(server->tokens, next, id, token)
    {
        if (flag_at(token, "transient"))
            json_object_del(server->tokens, id);
    }
    if (json_object_size(server->tokens) < count)
        save(server);
}

/* ---- Using one ---- */

bool token_is_valid(const Server *server, const char *id)
{
    const json_t *token = id ? json_object_get(server->tokens, id) : nullptr;
    return token && !has_expired(token);
}

char *token_of_bearer(const Server *server, const char *bearer)
{
    if (!g_str_has_prefix(bearer, BEARER_PREFIX))
        return nullptr;
    g_autofree char *id = g_strndup(bearer + strlen(BEARER_PREFIX), ID_LENGTH);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, bearer, -1);
    bool matches = g_strcmp0(string_at(json_object_get(server->tokens, id), "sha256"), hash) == 0;
    return matches ? g_steal_pointer(&id) : nullptr;
}

char *token_of_access_key(const char *access_key_id)
{
    return g_str_has_prefix(access_key_id, ACCESS_KEY_PREFIX)
               ? g_ascii_strdown(access_key_id + strlen(ACCESS_KEY_PREFIX), -1)
               : nullptr;
}

char *token_aws_secret(const Server *server, const char *id, GError **error)
{
    g_autofree char *path = g_build_filename(server->instance->state, "token.key", nullptr);
    g_autofree char *fresh =
        g_file_test(path, G_FILE_TEST_EXISTS) ? nullptr : random_hex(SECRET_LENGTH);
    g_autofree char *key = nullptr;
    g_autoptr(GError) fault = nullptr;
    GFileSetContentsFlags safely = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    if ((fresh && !g_file_set_contents_full(path, fresh, -1, safely, 0600, &fault)) ||
        !g_file_get_contents(path, &key, nullptr, &fault) || strlen(key) < SECRET_LENGTH) {
        set_error(error, ROTA_ERROR_SYSTEM, "%s: %s", path,
                  fault ? fault->message : "it is damaged; delete it, and make new tokens for AWS");
        return nullptr;
    }
    char *secret =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), id, -1);
    secret[AWS_SECRET_LENGTH] = '\0';
    return secret;
}

/* Not if the account has been removed, or its number given to somebody else. */
static bool still_has_owner(const json_t *token)
{
    g_autofree char *name = user_name_of(owner_of(token));
    return g_str_equal(name, string_at(token, "user"));
}

bool token_begin_session(Server *server, const char *id, Session *session)
{
    const json_t *token =
        token_is_valid(server, id) ? json_object_get(server->tokens, id) : nullptr;
    if (!token || !still_has_owner(token))
        return false;
    /* Groups are looked up afresh, so that leaving one takes its rights away. */
    const struct passwd *entry = getpwuid(owner_of(token));
    gid_t gid = entry ? entry->pw_gid : (gid_t)integer_at(token, "gid");
    caller_impersonate(&session->caller, string_at(token, "user"), owner_of(token), gid);
    session->token = g_strdup(id);
    session->is_read_only = flag_at(token, "read_only");
    if (json_object_get(token, "once")) {
        json_object_del(server->tokens, id);
        save(server);
    }
    return true;
}

/* ---- Making and revoking ---- */

static size_t count_owned(const Call *call)
{
    size_t count = 0;
    const char *id;
    json_t *token;
    json_object_foreach(call->server->tokens, id, token) count +=
        owner_of(token) == call->session->caller.uid && !has_expired(token);
    return count;
}

/* Takes `terms`, and returns the bearer token. */
static char *issue(Call *call, const char *id, Duration lasts, json_t *terms, GError **error)
{
    const Caller *caller = &call->session->caller;
    g_autoptr(json_t) token = terms;
    if (count_owned(call) >= TOKENS_PER_USER) {
        set_error(error, ROTA_ERROR_REFUSED,
                  "you have %d tokens, which is the most; 'rota token revoke' makes room",
                  TOKENS_PER_USER);
        return nullptr;
    }
    g_autofree char *secret = random_hex(SECRET_LENGTH);
    char *bearer = g_strconcat(BEARER_PREFIX, id, secret, nullptr);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, bearer, -1);
    Time now = server_now(call->server);
    json_object_update_new(
        token,
        json_pack("{ss ss sI sI so so ss}", "id", id, "user", caller->name, "uid",
                  (json_int_t)caller->uid, "gid", (json_int_t)caller->gid, "created",
                  instant_to_json(call->server, now), "expires",
                  instant_to_json(call->server, lasts == NO_LIMIT ? TIME_NEVER : now + lasts),
                  "sha256", hash));
    json_object_set(call->server->tokens, id, token);
    save(call->server);
    return bearer;
}

char *token_for_login(Call *call, GError **error)
{
    g_autofree char *id = random_hex(ID_LENGTH);
    return issue(call, id, LOGIN_LASTS,
                 json_pack("{ss sb sb sb}", "name", "login link", "read_only", false, "transient",
                           true, "once", true),
                 error);
}

static json_t *describe(const json_t *token)
{
    json_t *shown = json_deep_copy(token);
    static const char *const hidden[] = {"sha256", "uid", "gid", "once"};
    for (size_t i = 0; i < G_N_ELEMENTS(hidden); i++)
        json_object_del(shown, hidden[i]);
    g_autofree char *upper = g_ascii_strup(string_at(token, "id"), -1);
    json_object_set_new(shown, "access_key_id", json_sprintf(ACCESS_KEY_PREFIX "%s", upper));
    return shown;
}

static void audit_with_id(Call *call, const char *id)
{
    json_object_set_new(call->params, "token_id", json_string(id));
    call->is_audited = true;
}

json_t *method_create_token(Call *call, GError **error)
{
    const char *name = nullptr;
    const double forever = (double)DURATION_MAX / SECOND;
    double seconds = forever;
    int read_only = false, transient = false;
    if (!call_params(call, error, "{s?s s?F s?b s?b}", "name", &name, "expires_in", &seconds,
                     "read_only", &read_only, "transient", &transient) ||
        (name && !word_check(name, error)))
        return nullptr;
    if (seconds < 1) {
        set_error(error, ROTA_ERROR_INVALID, "a token must last at least a second");
        return nullptr;
    }
    g_autofree char *id = random_hex(ID_LENGTH);
    g_autofree char *aws_secret = token_aws_secret(call->server, id, error);
    g_autofree char *bearer =
        aws_secret ? issue(call, id, seconds < forever ? (Duration)(seconds * SECOND) : NO_LIMIT,
                           json_pack("{ss? sb sb}", "name", name, "read_only", read_only,
                                     "transient", transient),
                           error)
                   : nullptr;
    if (!bearer)
        return nullptr;
    audit_with_id(call, id);
    json_t *result = describe(json_object_get(call->server->tokens, id));
    json_object_update_new(result,
                           json_pack("{ss ss}", "token", bearer, "secret_access_key", aws_secret));
    return result;
}

static bool controls(const Call *call, const json_t *token)
{
    return token && !has_expired(token) &&
           (call->is_admin || owner_of(token) == call->session->caller.uid);
}

json_t *method_tokens(Call *call, GError **error)
{
    if (!call_params(call, error, "{}"))
        return nullptr;
    json_t *list = json_array(), *token;
    const char *id;
    json_object_foreach(call->server->tokens, id, token) if (controls(call, token))
        json_array_append_new(list, describe(token));
    return list;
}

json_t *method_revoke_token(Call *call, GError **error)
{
    const char *given = nullptr;
    if (!call_params(call, error, "{ss}", "token_id", &given))
        return nullptr;
    g_autofree char *id = token_of_bearer(call->server, given);
    id = id ? id : token_of_access_key(given);
    id = id ? id : g_strdup(given);
    if (!controls(call, json_object_get(call->server->tokens, id))) {
        set_error(error, ROTA_ERROR_NOT_FOUND, "you have no such token: see 'rota token list'");
        return nullptr;
    }
    audit_with_id(call, id);
    json_object_del(call->server->tokens, id);
    save(call->server);
    return json_object();
}
