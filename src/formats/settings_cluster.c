/* The keys `cluster` and `store`. */
#include "formats/settings_keys.h"

#include <string.h>

constexpr Duration LEASE_LEAST = 2 * SECOND;

static bool read_text(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    if (!expect_text(value, error))
        return false;
    *(const char **)member = g_string_chunk_insert_const(loader->settings->strings, value->text);
    return true;
}

static bool read_address(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return read_text(loader, value, member, error) &&
           (g_regex_match_simple("^([\\w.-]+|\\[[0-9a-fA-F:]+\\]):[1-9]\\d{0,4}$", value->text,
                                 G_REGEX_DOLLAR_ENDONLY, 0) ||
            fail(error, ROTA_ERROR_INVALID, "expected HOST:PORT, such as head:4222"));
}

static bool read_lease(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return read_period(loader, value, member, error) &&
           (*(Duration *)member >= LEASE_LEAST ||
            fail(error, ROTA_ERROR_INVALID, "the least is %s", duration_text(LEASE_LEAST).text));
}

static bool read_provider(Loader *, const YamlNode *value, void *member, GError **error)
{
    static const char *const choices[] = {"slurm", "pbs", nullptr};
    int choice = 0;
    bool sound = value_choice(value, choices, &choice, error);
    *(Provider *)member = choice == 0 ? PROVIDER_SLURM : PROVIDER_PBS;
    return sound;
}

static bool read_elastic(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const Key keys[] = {
        {"from", read_provider, offsetof(ElasticSpec, provider)},
        {"options", read_text, offsetof(ElasticSpec, options)},
        {"command", read_text, offsetof(ElasticSpec, command)},
        {"walltime", read_period, offsetof(ElasticSpec, walltime)},
        {"idle", read_period, offsetof(ElasticSpec, idle)},
        {"patience", read_period, offsetof(ElasticSpec, patience)},
        {},
    };
    ElasticSpec *spec = member;
    *spec = (ElasticSpec){.walltime = NO_LIMIT, .idle = MINUTE, .patience = HOUR};
    if (!read_keys(loader, value, SECTIONS({keys, spec}), error))
        return false;
    if ((spec->provider != PROVIDER_NONE) == (spec->command != nullptr))
        return fail(error, ROTA_ERROR_INVALID, "give either 'from' (slurm or pbs) or 'command'");
    if (spec->command && spec->options)
        return fail(error, ROTA_ERROR_INVALID, "'options' are for sbatch or qsub, with 'from'");
    spec->provider = spec->command ? PROVIDER_COMMAND : spec->provider;
    return spec->command || spec->walltime != NO_LIMIT ||
           fail(error, ROTA_ERROR_INVALID, "it needs a 'walltime' to ask for");
}

bool read_cluster(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const Key keys[] = {
        {"nats", read_address, offsetof(ClusterSpec, nats)},
        {"lease", read_lease, offsetof(ClusterSpec, lease)},
        {"login", read_node_names, offsetof(ClusterSpec, login)},
        {"health_check", read_text, offsetof(ClusterSpec, health_check)},
        {"health_every", read_period, offsetof(ClusterSpec, health_every)},
        {"elastic", read_elastic, offsetof(ClusterSpec, elastic)},
        {},
    };
    ClusterSpec *spec = &((Settings *)member)->cluster;
    *spec = (ClusterSpec){.lease = 15 * MINUTE, .health_every = MINUTE};
    return read_keys(loader, value, SECTIONS({keys, spec}), error) &&
           (spec->nats || fail(error, ROTA_ERROR_INVALID, "it needs 'nats', as HOST:PORT"));
}

bool read_store(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    if (value_is(value, "sqlite"))
        return true;
    return read_text(loader, value, &((Settings *)member)->store, error) &&
           (g_str_has_prefix(value->text, "postgresql://") ||
            g_str_has_prefix(value->text, "postgres://") ||
            fail(error, ROTA_ERROR_INVALID, "expected sqlite, or postgresql://HOST/DATABASE"));
}
