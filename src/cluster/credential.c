#include "cluster/credential.h"

#include "base/host.h"

enum { CREDENTIAL_VERSION = 1 };

bool credential_load(const char *path, Credential *credential, GError **error)
{
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, error))
        return false;
    int version = 0;
    credential->holder = json_loads(text, 0, nullptr);
    json_unpack(credential->holder, "{ss ss ss ss ss si}", "name", &credential->name, "address",
                &credential->address, "authority", &credential->authority, "certificate",
                &credential->certificate, "key", &credential->key, "version", &version);
    return version == CREDENTIAL_VERSION ||
           fail(error, ROTA_ERROR_INVALID,
                "%s is not a credential of this rota: `rota cluster init` writes them", path);
}

bool credential_save(const Credential *credential, const char *path, GError **error)
{
    g_autoptr(json_t) object =
        json_pack("{si ss ss ss ss ss}", "version", CREDENTIAL_VERSION, "name", credential->name,
                  "address", credential->address, "authority", credential->authority, "certificate",
                  credential->certificate, "key", credential->key);
    g_autofree char *text = json_dumps(object, JSON_INDENT(1));
    return write_private_file(path, text, error);
}

void credential_clear(Credential *credential)
{
    g_clear_pointer(&credential->holder, json_decref);
}

bool write_private_file(const char *path, const char *text, GError **error)
{
    return private_file_write(path, text, strlen(text), error);
}
