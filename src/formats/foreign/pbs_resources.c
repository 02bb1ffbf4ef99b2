/* pbs_resources.c - what follows `-l`, in the forms of PBS Pro and of Torque. */
#include "formats/foreign/job.h"

#include "formats/history/history.h"
#include "formats/user_file.h"
#include "model/request_fields.h"

bool pbs_size_parse(const char *text, int64_t *bytes, GError **error)
{
    bool is_words =
        g_regex_match_simple("^[0-9]+[kmgtp]?w$", text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    g_autofree char *plain = g_strndup(text, strlen(text) - is_words);
    *bytes = 0;
    if (!*text)
        return fail(error, ROTA_ERROR_INVALID, "it needs a size, such as 4gb");
    bool is_read = history_size(plain, 1, bytes, error);
    *bytes *= is_words ? 8 : 1;
    return is_read;
}

bool pbs_duration_parse(const char *text, Duration *duration, GError **error)
{
    const char *dot = strchr(text, '.');
    g_autofree char *whole = g_strndup(text, strcspn(text, "."));
    if (!foreign_clock(whole, SECOND, duration) || (dot && dot[1 + strspn(dot + 1, G_CSET_DIGITS)]))
        return fail(error, ROTA_ERROR_INVALID, "'%.100s' is not a time: write HH:MM:SS or seconds",
                    text);
    *duration += dot && dot[1] >= '5' ? SECOND : 0;
    return true;
}

/* Of two directives that name a resource the first counts, and the command line beats both. */
bool pbs_add_resources(ForeignJob *job, const Given *given, GError **)
{
    if (!job->pbs_resources)
        job->pbs_resources = json_object();
    g_auto(GStrv) items = g_strsplit(given->value, ",", -1);
    for (char **item = items; *item; item++) {
        g_autofree char *valid = g_utf8_make_valid(g_strstrip(*item), -1);
        g_autofree char *where = g_utf8_make_valid(given->where, -1);
        g_autofree char *name = g_ascii_strdown(valid, (gssize)strcspn(valid, "="));
        const char *value = strchr(valid, '=') ? strchr(valid, '=') + 1 : "";
        if (*name && (!*where || !json_object_get(job->pbs_resources, name)))
            json_object_set_new(job->pbs_resources, name, json_pack("[ss]", value, where));
    }
    return true;
}

/* One resource, as it is being read. */
typedef struct {
    ForeignJob *job;
    const char *where;
    GPtrArray *hosts;
} Item;

static void ignore(const Item *item, const char *resource)
{
    add_warning(item->job->warnings, "%sthe resource '%.100s' is ignored: rota does not count it",
                item->where, resource);
}

/* ---- Chunks ---- */

typedef struct {
    int64_t count, cpus, mem, gpus, ranks, threads;
} Chunk;

static bool read_chunk_part(const Item *item, Chunk *chunk, char *part, GError **error)
{
    const struct {
        const char *prefix;
        int64_t *amount;
    } counts[] = {
        {"ncpus=", &chunk->cpus}, {"ppn=", &chunk->cpus},       {"ppn=", &chunk->ranks},
        {"ngpus=", &chunk->gpus}, {"mpiprocs=", &chunk->ranks}, {"ompthreads=", &chunk->threads},
        {"gpus=", &chunk->gpus},
    };
    const char *value = strchr(part, '=') ? strchr(part, '=') + 1 : nullptr;
    g_autofree char *lower = g_ascii_strdown(part, -1);
    bool is_known = false;
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        if (!g_str_has_prefix(lower, counts[i].prefix))
            continue;
        is_known = true;
        if (!whole_parse(value, 0, NODES_MAX, counts[i].amount, error))
            return false;
    }
    if (g_str_has_prefix(lower, "mem="))
        return pbs_size_parse(value, &chunk->mem, error);
    if (g_str_has_prefix(lower, "host=") || g_str_has_prefix(lower, "vnode="))
        g_ptr_array_add(item->hosts, g_strdup(value));
    else if (!is_known)
        ignore(item, part);
    return true;
}

/* "2:ncpus=4:mem=2gb" or "2:ppn=4:fast"; in the second form a host's name may stand for the 2. */
static bool read_chunk(const Item *item, const char *text, Chunk *chunk, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    *chunk = (Chunk){.count = 1, .cpus = 1, .ranks = 1};
    if (!*parts)
        return fail(error, ROTA_ERROR_INVALID, "a chunk is empty");
    for (char **part = parts; *part; part++) {
        bool leads = part == parts && !strchr(*part, '=');
        if (leads && g_ascii_isalpha(**part))
            g_ptr_array_add(item->hosts, g_strdup(*part));
        else if (leads ? !whole_parse(*part, 1, NODES_MAX, &chunk->count, error)
                       : !read_chunk_part(item, chunk, *part, error))
            return false;
    }
    return true;
}

static bool read_chunks(const Item *item, const char *text, GError **error)
{
    ForeignJob *job = item->job;
    if (job->cpus_per_node)
        return fail(error, ROTA_ERROR_INVALID, "give select or nodes, not both");
    g_auto(GStrv) texts = g_strsplit(*text ? text : "+", "+", -1);
    bool differ = false;
    for (char **each = texts; *each; each++) {
        Chunk chunk;
        if (!read_chunk(item, *each, &chunk, error))
            return false;
        differ |=
            each > texts && (chunk.cpus != job->cpus_per_node || chunk.mem != job->mem_per_node ||
                             chunk.gpus != job->gpus_per_node);
        job->nodes += chunk.count;
        job->cpus_per_node = MAX(job->cpus_per_node, MAX(chunk.cpus, 1));
        job->mem_per_node = MAX(job->mem_per_node, chunk.mem);
        job->gpus_per_node = MAX(job->gpus_per_node, chunk.gpus);
        job->tasks_per_node = MAX(job->tasks_per_node, chunk.ranks);
        job->threads = MAX(job->threads, chunk.threads);
    }
    if (differ)
        add_warning(job->warnings, "%sa job's nodes are alike, so each chunk gets the most of any",
                    item->where);
    return true;
}

/* ---- Resources of the whole job ---- */

static bool read_select(const Item *item, const char *value, GError **error)
{
    item->job->may_fold = true;
    return read_chunks(item, value, error);
}

static bool read_nodes(const Item *item, const char *value, GError **error)
{
    g_autofree char *chunks = g_strndup(value, strcspn(value, "#"));
    item->job->all_cpus |= g_str_has_suffix(value, "#excl");
    return read_chunks(item, chunks, error);
}

static bool read_place(const Item *item, const char *value, GError **)
{
    g_auto(GStrv) words = g_strsplit(value, ":", -1);
    for (char **word = words; *word; word++) {
        if (g_str_has_suffix(*word, "scatter"))
            item->job->may_fold = false;
        else if (g_str_equal(*word, "pack"))
            item->job->must_fold = true;
        else if (g_str_has_prefix(*word, "excl"))
            item->job->all_cpus = true;
        else if (!g_str_equal(*word, "free") && !g_str_equal(*word, "shared"))
            ignore(item, *word);
    }
    return true;
}

static bool read_walltime(const Item *item, const char *value, GError **error)
{
    Duration limit;
    return pbs_duration_parse(value, &limit, error) &&
           field_set_number(item->job->request, FIELD_TIME, limit, error);
}

static bool read_ncpus(const Item *item, const char *value, GError **error)
{
    int64_t cpus;
    if (!whole_parse(value, 1, CPUS_MAX, &cpus, error))
        return false;
    ForeignJob *job = item->job;
    job->cpus_per_node = MAX(job->cpus_per_node, divide_up(cpus, MAX(job->nodes, 1)));
    return true;
}

static bool read_host(const Item *item, const char *value, GError **)
{
    g_ptr_array_add(item->hosts, g_strdup(value));
    return true;
}

/* A custom of several sites. */
static bool read_wd(const Item *item, const char *, GError **error)
{
    return request_set(item->job->request, FIELD_DIRECTORY, ".", 0, error);
}

/* In the order of reading. A row with no function is a size or a count at `offset`. */
static const struct {
    const char *name;
    bool (*read)(const Item *item, const char *value, GError **error);
    size_t offset;
    bool is_size;
} resources[] = {
    {"select", read_select},
    {"nodes", read_nodes},
    {"place", read_place},
    {"walltime", read_walltime},
    {"ncpus", read_ncpus},
    {"ppn", nullptr, JOB_AT(cpus_per_node)},
    {"host", read_host},
    {"wd", read_wd},
    {"procs", nullptr, JOB_AT(tasks)},
    {"mppwidth", nullptr, JOB_AT(tasks)},
    {"mppnppn", nullptr, JOB_AT(tasks_per_node)},
    {"mppdepth", nullptr, JOB_AT(cpus_per_task)},
    {"ngpus", nullptr, JOB_AT(gpus_total)},
    {"gpus", nullptr, JOB_AT(gpus_total)},
    {"mem", nullptr, JOB_AT(mem_total), true},
    {"pmem", nullptr, JOB_AT(mem_per_cpu), true},
};

static bool read_resource(const Item *item, size_t row, const char *value, GError **error)
{
    if (resources[row].read)
        return resources[row].read(item, value, error);
    int64_t *amount = (int64_t *)(void *)((char *)item->job + resources[row].offset);
    return resources[row].is_size ? pbs_size_parse(value, amount, error)
                                  : whole_parse(value, 0, NODES_MAX, amount, error);
}

bool pbs_read_resources(ForeignJob *job, GError **error)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    Item item = {.job = job, .hosts = hosts};
    const char *name, *value;
    for (size_t row = 0; row < G_N_ELEMENTS(resources); row++) {
        name = resources[row].name;
        if (json_unpack(json_object_get(job->pbs_resources, name), "[ss]", &value, &item.where) < 0)
            continue;
        if (!read_resource(&item, row, value, error)) {
            g_prefix_error(error, "%s-l %s: ", item.where, name);
            return false;
        }
        json_object_del(job->pbs_resources, name);
    }
    json_t *entry;
    json_object_foreach(job->pbs_resources, name, entry)
    {
        item.where = json_string_value(json_array_get(entry, 1));
        ignore(&item, name);
    }
    return hosts->len == 0 || foreign_require_hosts(job, hosts, true, error);
}
