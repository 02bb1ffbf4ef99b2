#include "protocol/instance.h"

#define SYSTEM_FOLDER "/var/lib/rota"
#define SYSTEM_SETTINGS "/etc/rota/rota.yaml"

static Instance *instance_new(const char *folder, const char *settings)
{
    Instance *instance = g_new0(Instance, 1);
    instance->folder = g_strdup(folder);
    instance->settings = g_strdup(settings);
    instance->socket = g_build_filename(folder, "rota.sock", nullptr);
    instance->system_mark = g_build_filename(folder, "system", nullptr);
    instance->agent_mark = g_build_filename(folder, "agent", nullptr);
    instance->cluster = g_build_filename(folder, "cluster", nullptr);
    instance->state = g_build_filename(folder, "state", nullptr);
    instance->log = g_build_filename(instance->state, "rotad.log", nullptr);
    instance->is_system = g_file_test(instance->system_mark, G_FILE_TEST_IS_REGULAR);
    instance->is_agent = g_file_test(instance->agent_mark, G_FILE_TEST_IS_REGULAR);
    return instance;
}

static Instance *instance_at_home()
{
    const char *home = g_getenv("ROTA_HOME");
    if (!home || !*home)
        return nullptr;
    g_autofree char *folder = g_canonicalize_filename(home, nullptr);
    g_autofree char *settings = g_build_filename(folder, "rota.yaml", nullptr);
    return instance_new(folder, settings);
}

Instance *instance_for_system()
{
    Instance *instance = instance_at_home();
    if (!instance)
        instance = instance_new(SYSTEM_FOLDER, SYSTEM_SETTINGS);
    instance->is_system = true;
    return instance;
}

Instance *instance_find()
{
    Instance *instance = instance_at_home();
    if (instance)
        return instance;
    if (g_file_test(SYSTEM_SETTINGS, G_FILE_TEST_EXISTS) ||
        g_file_test(SYSTEM_FOLDER, G_FILE_TEST_EXISTS))
        return instance_for_system();

    /* Hosts may share a home folder, but not a queue. */
    g_autofree char *folder =
        g_build_filename(g_get_user_state_dir(), "rota", g_get_host_name(), nullptr);
    g_autofree char *settings =
        g_build_filename(g_get_user_config_dir(), "rota/rota.yaml", nullptr);
    return instance_new(folder, settings);
}

void instance_free(Instance *instance)
{
    if (!instance)
        return;
    g_free(instance->folder);
    g_free(instance->settings);
    g_free(instance->socket);
    g_free(instance->system_mark);
    g_free(instance->agent_mark);
    g_free(instance->cluster);
    g_free(instance->state);
    g_free(instance->log);
    g_free(instance);
}

char *program_beside_us(const char *name, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    g_autofree char *folder = self ? g_path_get_dirname(self) : nullptr;
    return folder ? g_build_filename(folder, name, nullptr) : nullptr;
}

bool is_scratch_file(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : nullptr;
    return slash && g_str_has_prefix(slash + 1, SCRATCH_PREFIX);
}
