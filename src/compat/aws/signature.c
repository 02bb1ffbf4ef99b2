#include "compat/aws/signature.h"

#include "server/tokens.h"

#include <openssl/crypto.h>

constexpr GTimeSpan SKEW_MAX = 5 * G_TIME_SPAN_MINUTE;

enum { KEY = 1, DAY_OF_SCOPE, REGION, SERVICE, HEADERS, SIGNATURE, PART_COUNT };

void signer_clear(Signer *signer)
{
    g_free(signer->token);
    g_free(signer->region);
}

/* The parts above, or null. */
static char **split_authorization(const char *text)
{
    char **parts = g_regex_split_simple(
        "^" SIGNATURE_SCHEME " +Credential=(\\w+)/(\\d{8})/([\\w-]{1,64})/(\\w+)/aws4_request, *"
        "SignedHeaders=([a-z0-9;-]+), *Signature=([0-9a-f]{64})$",
        text, G_REGEX_RAW, 0);
    if (g_strv_length(parts) >= PART_COUNT)
        return parts;
    g_strfreev(parts);
    return nullptr;
}

static void append_header(GString *text, const char *name, const char *value)
{
    g_string_append_printf(text, "%s:", name);
    g_autofree char *trimmed = g_strstrip(g_strdup(value ? value : ""));
    for (const char *at = trimmed; *at; at++)
        if (at[0] != ' ' || at[1] != ' ')
            g_string_append_c(text, *at);
    g_string_append_c(text, '\n');
}

static char *hash_of_request(const Exchange *exchange, char **names, const char *list)
{
    size_t size = 0;
    const char *body = exchange_body(exchange, &size);
    g_autofree char *body_hash =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, body, (gssize)size);
    g_autoptr(GString) text = g_string_new(nullptr);
    g_string_printf(text, "POST\n%s\n\n", exchange_path(exchange));
    for (char **name = names; *name; name++)
        append_header(text, *name, exchange_header(exchange, *name));
    g_string_append_printf(text, "\n%s\n%s", list, body_hash);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

static char *sign(const char *secret, char **parts, const char *date, const char *hash)
{
    const char *scope[] = {parts[DAY_OF_SCOPE], parts[REGION], parts[SERVICE], "aws4_request"};
    g_autofree char *first_key = g_strconcat("AWS4", secret, nullptr);
    guint8 key[32];
    gsize size = sizeof key;
    for (size_t i = 0; i < G_N_ELEMENTS(scope); i++) {
        GHmac *hmac = g_hmac_new(G_CHECKSUM_SHA256, i ? key : (const guint8 *)first_key,
                                 i ? size : strlen(first_key));
        g_hmac_update(hmac, (const guint8 *)scope[i], -1);
        g_hmac_get_digest(hmac, key, &size);
        g_hmac_unref(hmac);
    }
    g_autofree char *text = g_strdup_printf(SIGNATURE_SCHEME "\n%s\n%s/%s/%s/%s\n%s", date,
                                            scope[0], scope[1], scope[2], scope[3], hash);
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, key, size, text, -1);
}

static bool check_date(const char *date, const char *day, GError **error)
{
    g_autoptr(GDateTime) then = date ? g_date_time_new_from_iso8601(date, nullptr) : nullptr;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    if (!then || !g_str_has_prefix(date, day))
        return fail(error, ROTA_ERROR_DENIED, "X-Amz-Date is missing, or is not the scope's day");
    return ABS(g_date_time_difference(now, then)) <= SKEW_MAX ||
           fail(error, ROTA_ERROR_DENIED,
                "Signature expired: it was not made within 5 minutes of now; check your clock");
}

static bool check_scope(const Exchange *exchange, char **parts, char **names, const char *service,
                        GError **error)
{
    const char *const *signed_names = (const char *const *)names;
    if (!g_strv_contains(signed_names, "host") || !g_strv_contains(signed_names, "x-amz-date"))
        return fail(error, ROTA_ERROR_DENIED, "host and x-amz-date must be signed");
    if (!g_str_equal(parts[SERVICE], service))
        return fail(error, ROTA_ERROR_DENIED, "the credential must be scoped to '%s'", service);
    return check_date(exchange_header(exchange, "X-Amz-Date"), parts[DAY_OF_SCOPE], error);
}

bool signature_verify(const Exchange *exchange, const char *service, Signer *signer, GError **error)
{
    const char *authorization = exchange_header(exchange, "Authorization");
    g_auto(GStrv) parts = authorization ? split_authorization(authorization) : nullptr;
    signer->fault = "MissingAuthenticationTokenException";
    if (!parts)
        return fail(error, ROTA_ERROR_DENIED, "sign the request, with Signature Version 4");

    signer->fault = "UnrecognizedClientException";
    g_autofree char *token = token_of_access_key(parts[KEY]);
    if (!token || !token_is_valid(exchange->server, token))
        return fail(error, ROTA_ERROR_DENIED,
                    "that access key is unknown, has expired or was revoked: `rota token create "
                    "--json` makes one");

    signer->fault = "InvalidSignatureException";
    g_auto(GStrv) names = g_strsplit(parts[HEADERS], ";", -1);
    g_autofree char *secret = token_aws_secret(exchange->server, token, error);
    if (!secret || !check_scope(exchange, parts, names, service, error))
        return false;
    g_autofree char *hash = hash_of_request(exchange, names, parts[HEADERS]);
    g_autofree char *expected = sign(secret, parts, exchange_header(exchange, "X-Amz-Date"), hash);
    if (CRYPTO_memcmp(expected, parts[SIGNATURE], strlen(expected)) != 0)
        return fail(error, ROTA_ERROR_DENIED, "the signature does not match: check the secret key");
    signer->token = g_steal_pointer(&token);
    signer->region = g_strdup(parts[REGION]);
    return true;
}
