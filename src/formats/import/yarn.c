/* yarn.c - the allocation file of YARN's fair scheduler, and its switches in yarn-site.xml. */
#include "formats/import/draft.h"
#include "formats/user_file.h"
#include "model/settings.h"

#include <math.h>

constexpr double MEGABYTE = 1048576.0;

/* ---- Reading ---- */

typedef struct {
    const char *path;
    Entry *open;
    int depth;
    size_t repeats;
} Reader;

static const char *modern_key(const char *key, const Entry *parent)
{
    static const struct {
        const char *old, *modern, *only_in;
    } spellings[] = {
        {"pool", "queue", nullptr},
        {"schedulingMode", "schedulingPolicy", nullptr},
        {"defaultQueueSchedulingMode", "defaultQueueSchedulingPolicy", nullptr},
        {"fairSharePreemptionTimeout", "defaultFairSharePreemptionTimeout", "allocations"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (g_str_equal(key, spellings[i].old) &&
            (!spellings[i].only_in || g_str_equal(parent->key, spellings[i].only_in)))
            return spellings[i].modern;
    return key;
}

/* Attributes but `name` become children. */
static void open_element(GMarkupParseContext *context, const char *key, const char **names,
                         const char **values, void *data, GError **error)
{
    enum { DEPTH_MAX = 32 };
    Reader *reader = data;
    int line;
    g_markup_parse_context_get_position(context, &line, nullptr);
    key = modern_key(key, reader->open);
    g_autofree char *name =
        g_str_equal(key, "property") ? g_strdup_printf("%zu", ++reader->repeats) : nullptr;
    for (size_t i = 0; names[i] && !name; i++)
        name = g_str_equal(names[i], "name") ? g_strstrip(g_strdup(values[i])) : nullptr;

    if (++reader->depth > DEPTH_MAX)
        set_error(error, ROTA_ERROR_REFUSED, "the most is %d levels of elements", DEPTH_MAX);
    else if (reader->depth == 1 && !g_str_equal(key, "allocations") &&
             !g_str_equal(key, "configuration"))
        set_error(error, ROTA_ERROR_INVALID, "expected <allocations>, and found <%.60s>", key);
    else if ((!name || !*name) && (g_str_equal(key, "queue") || g_str_equal(key, "user")))
        set_error(error, ROTA_ERROR_INVALID, "a <%s> needs a name=\"...\"", key);
    reader->open = entry_add(reader->open, key, name, reader->path, (size_t)line);
    g_string_truncate(reader->open->value, 0);
    for (size_t i = 0; names[i]; i++) {
        if (g_str_equal(names[i], "name") || strchr(names[i], ':') || reader->depth == 1)
            continue;
        Entry *attribute = entry_add(reader->open, names[i], nullptr, reader->path, (size_t)line);
        g_string_assign(attribute->value, values[i]);
        attribute->taken = true;
    }
}

static void close_element(GMarkupParseContext *, const char *key, void *data, GError **)
{
    Reader *reader = data;
    GString *value = reader->open->value;
    if (!g_str_has_prefix(key, "acl")) /* in which a space has a meaning */
        g_string_set_size(value, strlen(g_strstrip(value->str)));
    reader->open = reader->open->parent;
    reader->depth--;
}

static void add_characters(GMarkupParseContext *, const char *text, size_t length, void *data,
                           GError **)
{
    g_string_append_len(((Reader *)data)->open->value, text, (gssize)length);
}

static bool read_file(Entry *root, const char *path, GError **error)
{
    static const GMarkupParser parser = {
        .start_element = open_element, .end_element = close_element, .text = add_characters};
    g_autoptr(GString) text = user_file_read(path, IMPORT_FILE_MAX, error);
    if (!text)
        return false;
    if (strlen(text->str) < text->len)
        return fail(error, ROTA_ERROR_INVALID,
                    "%s: a NUL byte: the file is binary or UTF-16, and must be UTF-8 text", path);
    Reader reader = {.path = path, .open = root};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(
        &parser, G_MARKUP_TREAT_CDATA_AS_TEXT | G_MARKUP_PREFIX_ERROR_POSITION, &reader, nullptr);
    const char *start = text->str + (g_str_has_prefix(text->str, "\xef\xbb\xbf") ? 3 : 0);
    if (g_markup_parse_context_parse(context, start, -1, error) &&
        g_markup_parse_context_end_parse(context, error))
        return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}

/* ---- Values ---- */

typedef struct {
    Draft draft;
    const ImportInput *input;
    Entry *allocations;
    Entry *preemption; /* the switch in yarn-site.xml, or null */
    bool preempts;     /* a timeout has been carried over */
} Import;

/* What a queue gets from those above it. */
typedef struct {
    int depth;
    const char *policy;
    json_t *allowed; /* null for everybody */
    int64_t max_cpus, max_mem;
    bool is_protected, is_closed;
} Above;

static bool is_true(const Entry *entry)
{
    return g_ascii_strcasecmp(entry->value->str, "true") == 0;
}

/* As Java reads it, with its optional f or d. NAN, with a remark, if it is no number. */
static double number_of(Import *import, Entry *entry)
{
    char *end;
    double number = g_ascii_strtod(entry->value->str, &end);
    if (end > entry->value->str && isfinite(number) && !end[strspn(end, "fFdD")])
        return number;
    draft_leave(&import->draft, entry, "it is not a number");
    return NAN;
}

static void put_number(Import *import, json_t *map, const char *key, Entry *entry, double most)
{
    double number = entry ? number_of(import, entry) : NAN;
    if (number < most)
        draft_put(&import->draft, map, key,
                  number == floor(number) && number >= 0 ? json_integer((json_int_t)number)
                                                         : json_real(number),
                  entry);
}

/* The figure that `pattern` finds, times `unit` or as a percentage of `whole`. -1 if there is no
 * figure, and NAN if the whole is needed and unknown. */
static double amount_in(const char *text, const char *pattern, double unit, int64_t whole)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_EXTENDED, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    if (!g_regex_match(regex, text, 0, &match))
        return -1;
    g_autofree char *figure = g_match_info_fetch(match, 1);
    double number = g_ascii_strtod(figure, nullptr);
    if (!strchr(figure, '%'))
        return floor(number) * unit;
    return whole > 0 ? floor(number / 100 * (double)whole / unit) * unit : NAN;
}

/* Sets PREFIXcpus and PREFIXmem. `bounds` may be null, or else what they may not pass. */
static void put_resources(Import *import, json_t *map, const char *prefix, Entry *entry,
                          const Above *bounds)
{
#define FIGURE "(\\d+(?:\\.\\d*)?\\s*%?)"
    if (!entry)
        return;
    const char *text = entry->value->str;
    double amounts[] = {
        amount_in(text, "(?|vcores\\s*=\\s*" FIGURE "|" FIGURE "\\s*(?:vcores|cpu)|^([\\d.]+%)$)",
                  1, import->input->cpus),
        amount_in(text, "(?|memory-mb\\s*=\\s*" FIGURE "|" FIGURE "\\s*(?:mb|memory)|^([\\d.]+%)$)",
                  MEGABYTE, import->input->mem),
    };
    if (amounts[0] < 0 && amounts[1] < 0)
        draft_leave(&import->draft, entry, "write it like '1024 mb, 4 vcores'");
    else if (isnan(amounts[0]) || isnan(amounts[1]))
        draft_leave(&import->draft, entry, "a percentage needs the cluster's --cpus and --mem");
    else if (g_regex_match_simple("(^|,)\\s*(?!vcores|memory-mb)[^\\s=,]+\\s*=", text, 0, 0))
        draft_leave(&import->draft, entry, "only its vcores and memory are carried over");
    for (int is_mem = 0; is_mem < 2; is_mem++) {
        if (!(amounts[is_mem] >= 0 && amounts[is_mem] < (is_mem ? (double)BYTES_MAX : G_MAXINT32)))
            continue;
        int64_t amount = (int64_t)amounts[is_mem];
        if (amount == 0 && !bounds)
            draft_leave(&import->draft, entry, "a maximum of 0 %s would let nothing run",
                        is_mem ? "mb" : "vcores");
        int64_t most = !bounds ? NO_LIMIT : is_mem ? bounds->max_mem : bounds->max_cpus;
        if (amount > most)
            draft_differs(&import->draft, entry, "it is lowered to the maximum above it");
        amount = MIN(amount, most);
        g_autofree char *key = g_strconcat(prefix, is_mem ? "mem" : "cpus", nullptr);
        if (amount > 0)
            draft_put(&import->draft, map, key, is_mem ? draft_size(amount) : json_integer(amount),
                      entry);
    }
}

/* ---- Queues ---- */

static Entry *own_or_default(Import *import, const Entry *queue, const char *key,
                             const char *default_key)
{
    Entry *fallback = default_key ? entry_take(import->allocations, default_key) : nullptr;
    Entry *own = entry_take(queue, key);
    return own ? own : fallback;
}

/* A queue takes the default policy, and not its parent's as in rota. */
static void put_policy(Import *import, json_t *map, const Entry *queue, bool is_leaf, Above *above)
{
    static const struct {
        const char *pattern, *policy;
    } policies[] = {
        {"^drf$|DominantResourceFairnessPolicy$", "drf"},
        {"^fifo$|FifoPolicy$", "fifo"},
        {"^fair$|FairSharePolicy$", "fair"},
    };
    Entry *entry =
        own_or_default(import, queue, "schedulingPolicy", "defaultQueueSchedulingPolicy");
    const char *policy = nullptr;
    for (size_t i = 0; entry && !policy && i < G_N_ELEMENTS(policies); i++)
        if (g_regex_match_simple(policies[i].pattern, entry->value->str, G_REGEX_CASELESS, 0))
            policy = policies[i].policy;
    if (entry && !policy)
        draft_leave(&import->draft, entry, "rota knows fair, drf and fifo");
    if (!policy || (!is_leaf && g_str_equal(policy, "fifo")))
        policy = "fair";
    if (g_strcmp0(policy, above->policy) != 0)
        json_object_set_new(map, "policy", json_string(policy));
    above->policy = policy;
}

static void put_timeout(Import *import, json_t *map, const char *key, Entry *entry)
{
    double seconds = entry ? number_of(import, entry) : NAN;
    bool is_never = seconds > (double)DURATION_MAX / SECOND || seconds < 0;
    if (isnan(seconds) || (is_never && !import->preempts))
        return;
    if (import->preemption && !is_true(import->preemption)) {
        draft_leave(&import->draft, entry, "yarn-site.xml leaves preemption off");
        return;
    }
    if (!import->preemption && !import->preempts)
        draft_differs(&import->draft, entry,
                      "timeouts turn preemption on; name yarn-site.xml too, which has its switch");
    import->preempts = true;
    draft_put(&import->draft, map, key,
              draft_duration(is_never ? NO_LIMIT : (Duration)(seconds * SECOND)), entry);
}

static void put_preemption(Import *import, json_t *map, const Entry *queue, Above *above)
{
    bool is_root = above->depth == 0;
    put_timeout(import, map, "min_share_timeout",
                own_or_default(import, queue, "minSharePreemptionTimeout",
                               is_root ? "defaultMinSharePreemptionTimeout" : nullptr));
    put_timeout(import, map, "fair_share_timeout",
                own_or_default(import, queue, "fairSharePreemptionTimeout",
                               is_root ? "defaultFairSharePreemptionTimeout" : nullptr));
    Entry *threshold = own_or_default(import, queue, "fairSharePreemptionThreshold",
                                      is_root ? "defaultFairSharePreemptionThreshold" : nullptr);
    if (threshold && (!is_root || number_of(import, threshold) != 0.5))
        put_number(import, map, "fair_share_threshold", threshold, G_MAXINT32);
    const Entry *victim = entry_take(queue, "allowPreemptionFrom");
    if (victim && !is_true(victim) && !above->is_protected) {
        json_object_set_new(map, "preemptable", json_false());
        above->is_protected = true;
    }
}

/* A bound of nothing at all is how YARN's administrators close a queue. null if it is that. */
static Entry *unless_closing(Import *import, Entry *bound, Above *above)
{
    if (!bound || !strchr(bound->value->str, '0') || strpbrk(bound->value->str, "123456789"))
        return bound;
    draft_differs(&import->draft, bound, "jobs are refused, and do not wait");
    above->is_closed = true;
    return nullptr;
}

static void put_bounds(Import *import, json_t *map, const Entry *queue, Above *above)
{
    Entry *apps = own_or_default(import, queue, "maxRunningApps", "queueMaxAppsDefault");
    Entry *most = own_or_default(import, queue, "maxResources", "queueMaxResourcesDefault");
    put_number(import, map, "max_running", unless_closing(import, apps, above), G_MAXINT32);
    put_resources(import, map, "max_", unless_closing(import, most, above), nullptr);
    put_resources(import, map, "max_job_", entry_take(queue, "maxContainerAllocation"), nullptr);
    int64_t mem = NO_LIMIT;
    const json_t *cpus = json_object_get(map, "max_cpus"), *size = json_object_get(map, "max_mem");
    if (size)
        size_parse(json_string_value(size), &mem, nullptr);
    above->max_mem = MIN(above->max_mem, mem);
    above->max_cpus = MIN(above->max_cpus, cpus ? json_integer_value(cpus) : NO_LIMIT);
}

/* In YARN any queue on the way down lets a user in, and in rota each can keep one out. So a leaf
 * gets all the names above it. The result is a set, or null for everybody. */
static json_t *widen_access(json_t *above, const Entry *list)
{
    if (!above || !list)
        return json_incref(above);
    g_autoptr(json_t) allowed = json_copy(above);
    g_auto(GStrv) halves = g_strsplit(list->value->str, " ", 2);
    for (size_t half = 0; halves[half]; half++) {
        g_auto(GStrv) names = g_strsplit(halves[half], ",", -1);
        for (char **name = names; *name; name++) {
            if (g_str_equal(g_strstrip(*name), "*"))
                return nullptr;
            g_autofree char *word = g_strconcat(half == 1 ? "@" : "", *name, nullptr);
            if (**name)
                json_object_set_new(allowed, word, json_true());
        }
    }
    return g_steal_pointer(&allowed);
}

static void put_access(Import *import, json_t *map, json_t *allowed, Entry *queue)
{
    json_t *list = json_array();
    for (void *at = json_object_iter(allowed); at; at = json_object_iter_next(allowed, at))
        json_array_append_new(list, json_string(json_object_iter_key(at)));
    Entry *own = entry_find(queue, "aclSubmitApps", nullptr);
    if (!draft_put(&import->draft, map, "allowed", list, own ? own : queue))
        json_object_set_new(map, "allowed", json_array());
}

static void put_queues(Import *import, json_t *map, const Entry *parent, const Above *above,
                       const char *const *first);

static bool has_queues(const Entry *entry)
{
    g_autoptr(GPtrArray) queues = entry_children(entry, "queue");
    return queues->len > 0;
}

static void put_queue(Import *import, json_t *map, Entry *queue, Above above,
                      const char *const *first)
{
    bool is_leaf = !has_queues(queue);
    Entry *list = entry_take(queue, "aclSubmitApps");
    if (list && !above.allowed && !strchr(list->value->str, '*'))
        draft_leave(&import->draft, list, "YARN does not use it: a queue above lets everybody in");
    g_autoptr(json_t) allowed = widen_access(above.allowed, list);
    above.allowed = allowed;
    above.depth++;
    put_number(import, map, "weight", entry_take(queue, "weight"), 1e15);
    put_policy(import, map, queue, is_leaf, &above);
    put_bounds(import, map, queue, &above);
    put_resources(import, map, "min_", entry_take(queue, "minResources"), &above);
    put_preemption(import, map, queue, &above);
    if (!is_leaf) {
        put_queues(import, map, queue, &above, first);
        return;
    }
    /* The queues that YARN would make beneath it are one for each user. */
    put_resources(import, draft_map(map, "per_user"), "max_",
                  entry_take(queue, "maxChildResources"), nullptr);
    if (above.is_closed)
        json_object_set_new(map, "allowed", json_array());
    else if (allowed)
        put_access(import, map, allowed, queue);
}

/* `first` names the way down to the default queue, which in rota is the first. */
static void put_queues(Import *import, json_t *map, const Entry *parent, const Above *above,
                       const char *const *first)
{
    g_autoptr(GPtrArray) queues = entry_children(parent, "queue");
    for (guint i = 0; i < queues->len; i++) {
        Entry *queue = queues->pdata[i];
        g_autoptr(json_t) child = json_object();
        queue->taken = true;
        if (above->depth == QUEUE_DEPTH_MAX) {
            draft_leave(&import->draft, queue, "the most is %d levels of queues", QUEUE_DEPTH_MAX);
        } else if (draft_put(&import->draft, child, "name", json_string(queue->name), queue)) {
            bool leads = first && g_strcmp0(*first, queue->name) == 0;
            json_t *list = draft_list(map, "queues");
            json_array_insert(list, leads ? 0 : json_array_size(list), child);
            put_queue(import, child, queue, *above, leads ? first + 1 : nullptr);
        }
    }
}

/* The names on the way down to the queue of a job that names none. */
static char **take_placement(Import *import)
{
    Entry *policy = entry_take(import->allocations, "queuePlacementPolicy");
    g_autoptr(GPtrArray) rules = entry_children(policy, "rule");
    const char *path = "default";
    for (guint i = 0; i < rules->len; i++) {
        Entry *rule = rules->pdata[i];
        const Entry *queue = entry_find(rule, "queue", nullptr);
        rule->taken = true;
        if (g_strcmp0(rule->name, "default") == 0)
            path = queue ? queue->value->str : path;
        else if (g_strcmp0(rule->name, "specified") != 0)
            draft_leave(&import->draft, rule,
                        "a job goes to the queue that it names, or else to the first; the users "
                        "of a queue share it fairly");
    }
    return g_strsplit(g_str_has_prefix(path, "root.") ? path + strlen("root.") : path, ".",
                      QUEUE_DEPTH_MAX);
}

/* YARN makes the default queue when it is first needed. */
static void add_default_queue(Entry *root, char *const *path)
{
    for (Entry *queue = root; *path && **path; path++) {
        Entry *next = entry_add(queue, "queue", *path, "", 0);
        if (*next->place == ':') {
            g_free(next->place);
            next->place = g_strdup(queue->place);
        }
        queue = next;
    }
}

static void put_root(Import *import)
{
    json_t *top = import->draft.settings;
    Entry *written = entry_find(import->allocations, "queue", "root");
    Entry *list = entry_take(written, "aclSubmitApps");
    g_autoptr(json_t) nobody = json_object();
    g_autoptr(json_t) allowed = list ? widen_access(nobody, list) : nullptr;
    Above above = {.allowed = allowed, .max_cpus = NO_LIMIT, .max_mem = NO_LIMIT};
    put_policy(import, top, written, false, &above);
    put_bounds(import, top, written, &above);
    put_preemption(import, top, written, &above);
    entry_take(written, "weight");

    Entry *root = written ? written : import->allocations;
    root->taken = true;
    g_auto(GStrv) first = take_placement(import);
    add_default_queue(root, first);
    put_queues(import, top, root, &above, (const char *const *)first);
}

static void put_users(Import *import)
{
    json_t *users = draft_map(import->draft.settings, "users");
    put_number(import, draft_map(users, "*"), "max_running",
               entry_take(import->allocations, "userMaxAppsDefault"), G_MAXINT32);
    g_autoptr(GPtrArray) named = entry_children(import->allocations, "user");
    for (guint i = 0; i < named->len; i++) {
        Entry *user = named->pdata[i];
        user->taken = true;
        put_number(import, draft_map(users, user->name), "max_running",
                   entry_take(user, "maxRunningApps"), 1e15);
    }
}

/* Of yarn-site.xml only the switch for preemption matters, which is off unless it is set. */
static Entry *take_switch(Entry *site)
{
    if (!site)
        return nullptr;
    entry_take_all(site);
    g_autoptr(GPtrArray) properties = entry_children(site, "property");
    for (guint i = properties->len; i-- > 0;) {
        const Entry *name = entry_find(properties->pdata[i], "name", nullptr);
        Entry *value = entry_find(properties->pdata[i], "value", nullptr);
        if (name && value && g_str_equal(name->value->str, "yarn.scheduler.fair.preemption"))
            return value;
    }
    return site;
}

static const Excuse excuses[] = {
    {"AMShare", "rota's jobs have no application master"},
    {"[Rr]eservation", "reservations are made with `rota reserve`"},
    {"^aclAdministerApps$", "administrators are of the whole instance: see admin_group"},
    {"^maxChildResources$", "rota makes no queues on demand"},
    {"^minResources$", "the root has the whole cluster"},
    {"^queue$", "where root is written, it must be the only queue at the top"},
    {},
};

json_t *import_yarn(const ImportInput *input, GError **error)
{
    Import import = {.draft = draft_make(), .input = input};
    g_auto(Draft) owner = import.draft;
    for (const char *const *path = input->paths; *path; path++)
        if (!read_file(owner.read, *path, error))
            return nullptr;
    import.allocations = entry_take(owner.read, "allocations");
    if (!import.allocations) {
        set_error(error, ROTA_ERROR_INVALID,
                  "there is no <allocations>: name the fair scheduler's fair-scheduler.xml");
        return nullptr;
    }
    import.preemption = take_switch(entry_find(owner.read, "configuration", nullptr));
    put_root(&import);
    put_users(&import);
    return draft_finish(&import.draft, excuses, error);
}
