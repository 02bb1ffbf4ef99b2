/* settings_http.c - the keys `http` and `aws`. */
#include "formats/settings_keys.h"

#include <arpa/inet.h>

static bool is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    return (inet_pton(AF_INET, host, &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

static bool read_address(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    HttpSettings *http = member;
    if (!expect_text(value, error))
        return false;
    g_autofree char *uri = g_strconcat("http://", value->text, nullptr);
    g_autofree char *host = nullptr;
    if (strpbrk(value->text, "/@?#") ||
        !g_uri_split_network(uri, G_URI_FLAGS_NONE, nullptr, &host, &http->port, nullptr) ||
        !*host || http->port < 0)
        return fail(error, ROTA_ERROR_INVALID,
                    "it needs an address and a port, such as \"127.0.0.1:8470\" or \"[::]:8470\"");
    bool is_localhost = g_ascii_strcasecmp(host, "localhost") == 0;
    http->host =
        g_string_chunk_insert(loader->settings->strings, is_localhost ? "127.0.0.1" : host);
    return true;
}

static bool read_path(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    if (!expect_text(value, error))
        return false;
    g_autofree char *folder = g_path_get_dirname(loader->path ? loader->path : ".");
    g_autofree char *base = g_canonicalize_filename(folder, nullptr);
    g_autofree char *path = g_canonicalize_filename(value->text, base);
    *(const char **)member = g_string_chunk_insert(loader->settings->strings, path);
    return true;
}

bool read_http(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const Key http_keys[] = {
        {"listen", read_address, 0},
        {"certificate", read_path, offsetof(HttpSettings, certificate)},
        {"key", read_path, offsetof(HttpSettings, key)},
        {"max_body", read_size_bound, offsetof(HttpSettings, max_body)},
        {"max_connections", read_nonzero_bound, offsetof(HttpSettings, max_connections)},
        {"timeout", read_period, offsetof(HttpSettings, timeout)},
        {},
    };
    HttpSettings *http = member;
    if (!read_keys(loader, value, SECTIONS({http_keys, http}), error))
        return false;
    if (!http->host)
        return fail(error, ROTA_ERROR_INVALID, "it needs 'listen', such as \"127.0.0.1:8470\"");
    if (!http->certificate != !http->key)
        return fail(error, ROTA_ERROR_INVALID, "TLS needs both a 'certificate' and a 'key'");
    return http->certificate || is_loopback(http->host) ||
           fail(error, ROTA_ERROR_REFUSED,
                "%s is not a loopback address, so tokens would cross the network in the clear: "
                "give a 'certificate' and a 'key' for TLS, or listen on 127.0.0.1",
                http->host);
}

static bool read_image(Loader *loader, const char *name, const YamlNode *value, void *roots,
                       GError **error)
{
    const char *root = "";
    if (!value_is(value, "host") && !read_path(loader, value, &root, error))
        return false;
    g_hash_table_insert(roots, g_string_chunk_insert(loader->settings->strings, name),
                        (char *)root);
    return true;
}

static bool read_images(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    GHashTable *roots = *(GHashTable **)member = g_hash_table_new(g_str_hash, g_str_equal);
    return read_entries(loader, value, read_image, roots, error);
}

bool read_aws(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const Key keys[] = {{"images", read_images, 0}, {}};
    return read_keys(loader, value, SECTIONS({keys, member}), error);
}
