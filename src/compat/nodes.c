#include "compat/nodes.h"

#include "cli/view.h"
#include "formats/foreign/job.h"

json_t *nodes_fetch(Invocation *call, GError **error)
{
    static const char *const amounts[][3] = {{"free_cpus", "cpus", "used_cpus"},
                                             {"free_mem", "mem", "used_mem"},
                                             {"free_gpus", "gpus", "used_gpus"}};
    g_autoptr(GRegex) features =
        g_regex_new("\\bFeatures = \"([^\"]+)\"", G_REGEX_CASELESS, 0, nullptr);
    json_t *nodes = invocation_ask(call, "nodes", nullptr, error);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        put_string(node, "host", foreign_host(string_at(node, "name")));
        for (size_t row = 0; row < G_N_ELEMENTS(amounts); row++)
            put(node, amounts[row][0],
                json_integer(
                    MAX(integer_at(node, amounts[row][1]) - integer_at(node, amounts[row][2]), 0)));
        const char *attrs = string_at(node, "attrs");
        g_auto(GStrv) parts = g_regex_split(features, attrs ? attrs : "", 0);
        put_string(node, "features", *parts ? parts[1] : nullptr);
    }
    return nodes;
}

json_t *nodes_find(const json_t *nodes, const char *name, GError **error)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        if (g_str_equal(string_at(node, "name"), name) ||
            g_str_equal(string_at(node, "host"), name))
            return node;
    }
    set_error(error, ROTA_ERROR_NOT_FOUND, "Unknown node %.100s", name);
    return nullptr;
}
