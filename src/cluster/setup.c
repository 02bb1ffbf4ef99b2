#include "cluster/setup.h"

#include "cluster/certificate.h"
#include "cluster/credential.h"
#include "cluster/tunnel.h"
#include "server/server.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    char *folder;
    const char *address;
    KeyPair authority;
    GString *config;
} Setup;

/* Reads NAME.pem and NAME.key, or makes them. */
static bool keep_pair(const Setup *setup, const char *name, Purpose purpose, KeyPair *pair,
                      GError **error)
{
    g_autofree char *certificate = g_strdup_printf("%s/%s.pem", setup->folder, name);
    g_autofree char *key = g_strdup_printf("%s/%s.key", setup->folder, name);
    if (g_file_test(certificate, G_FILE_TEST_EXISTS))
        return g_file_get_contents(certificate, &pair->certificate, nullptr, error) &&
               g_file_get_contents(key, &pair->key, nullptr, error);
    return key_pair_issue(pair, purpose == FOR_AUTHORITY ? nullptr : &setup->authority, purpose,
                          BROKER_NAME, error) &&
           write_private_file(key, pair->key, error) &&
           write_private_file(certificate, pair->certificate, error);
}

/* NATS knows a member by the name in its certificate. That is random, so that a credential which
 * has been replaced is worth nothing, and it is kept as a line of text before the certificate. */
static bool admit(Setup *setup, const char *name, const char *path, const char *rights,
                  GError **error)
{
    g_auto(Credential) member = {.name = name, .authority = setup->authority.certificate};
    g_auto(KeyPair) pair = {};
    g_autofree char *labelled = nullptr;
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autofree char *user = g_uuid_string_random();
        if (!key_pair_issue(&pair, &setup->authority, FOR_CLIENT, user, error))
            return false;
        labelled = g_strjoin("\n", user, pair.certificate, nullptr);
        member.certificate = labelled;
        member.key = pair.key;
    } else if (!credential_load(path, &member, error)) {
        return false;
    }
    g_string_append_printf(setup->config, "  {user: \"%.*s\", permissions: {%s}}\n",
                           (int)strcspn(member.certificate, "\n"), member.certificate, rights);
    if (g_strcmp0(member.address, setup->address) == 0)
        return true;
    member.address = setup->address;
    return credential_save(&member, path, error);
}

static bool admit_node(Setup *setup, const char *name, GHashTable *files, GError **error)
{
    if (*name == '.' || g_str_has_suffix(name, ".") || strstr(name, ".."))
        return fail(error, ROTA_ERROR_INVALID,
                    "node '%s': on a cluster, a dot may only stand between other characters", name);
    g_autofree char *path = g_strdup_printf("%s/nodes/%s.json", setup->folder, name);
    g_autofree char *rights = g_strdup_printf(
        "publish: [\"" SUBJECT_UP "%s\"], subscribe: [\"" SUBJECT_DOWN "%s\", \"" SUBJECT_ALL "\"]",
        name, name);
    return g_str_equal(name, LOCAL_NODE) || !g_hash_table_add(files, g_strdup(path)) ||
           admit(setup, name, path, rights, error);
}

static bool admit_nodes(Setup *setup, const Settings *settings, GError **error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (guint i = 0; i < settings->nodes->len; i++)
        if (!admit_node(setup, g_array_index(settings->nodes, NodeSpec, i).name, files, error))
            return false;
    g_autoptr(GList) logins =
        settings->cluster.login ? g_hash_table_get_keys(settings->cluster.login) : nullptr;
    for (const GList *link = logins; link; link = link->next)
        if (!admit_node(setup, link->data, files, error))
            return false;
    g_autofree char *folder = g_build_filename(setup->folder, "nodes", nullptr);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, nullptr);
        if (g_str_has_suffix(name, ".json") && !g_hash_table_contains(files, path))
            unlink(path);
    }
    return entries != nullptr;
}

static bool write_all(Setup *setup, const Instance *instance, const Settings *settings,
                      GError **error)
{
    g_autofree char *nodes = g_build_filename(instance->folder, NODE_CREDENTIALS, nullptr);
    g_autofree char *controller =
        g_build_filename(instance->folder, CONTROLLER_CREDENTIAL, nullptr);
    g_autofree char *config = g_build_filename(setup->folder, "nats.conf", nullptr);
    g_auto(KeyPair) broker = {};
    if (strpbrk(setup->folder, "\"\\\n"))
        return fail(error, ROTA_ERROR_INVALID, "nats-server cannot be told of the path %s",
                    setup->folder);
    if (g_mkdir_with_parents(nodes, 0700) < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "%s: %s", nodes, g_strerror(errno));
    g_string_printf(setup->config,
                    "# Written by `rota cluster init`.\nlisten: \"%s\"\nmax_connections: 200000\n"
                    "tls {\n  cert_file: \"%s/broker.pem\"\n  key_file: \"%s/broker.key\"\n"
                    "  ca_file: \"%s/authority.pem\"\n  verify_and_map: true\n  timeout: 30\n}\n"
                    "authorization {timeout: 30, users: [\n",
                    setup->address, setup->folder, setup->folder, setup->folder);
    return keep_pair(setup, "authority", FOR_AUTHORITY, &setup->authority, error) &&
           keep_pair(setup, "broker", FOR_SERVER, &broker, error) &&
           admit(setup, "", controller,
                 "publish: [\"" SUBJECT_DOWN ">\", \"" SUBJECT_ALL "\"], "
                 "subscribe: [\"" SUBJECT_UP ">\"]",
                 error) &&
           admit_nodes(setup, settings, error) &&
           write_private_file(config, g_string_append(setup->config, "]}\n")->str, error);
}

bool setup_cluster(const Instance *instance, GError **error)
{
    g_autoptr(Settings) settings = server_preview_settings(instance, error);
    if (!settings)
        return false;
    if (!settings->cluster.nats)
        return fail(error, ROTA_ERROR_INVALID,
                    "%s has no cluster: add `cluster: {nats: HOST:PORT}`, with the address at "
                    "which nats-server is to listen",
                    instance->settings);
    g_autoptr(GString) config = g_string_new(nullptr);
    Setup setup = {
        .folder = instance->cluster, .address = settings->cluster.nats, .config = config};
    bool is_written = write_all(&setup, instance, settings, error);
    key_pair_clear(&setup.authority);
    return is_written;
}
