/* pbs_files.c - the three kinds of file that hold PBS's settings. Each line says which it is of. */
#include "formats/history/history.h"
#include "formats/import/pbs.h"
#include "formats/lines.h"

typedef struct {
    Entry *root;
    const char *path;
    size_t line;
} Reader;

static Entry *add(const Reader *reader, Entry *parent, const char *key, const char *name)
{
    return entry_add(parent ? parent : reader->root, key, name, reader->path, reader->line);
}

static void append_item(Entry *entry, const char *item)
{
    g_string_append_printf(entry->value, "%s%s", entry->value->len > 0 ? "," : "", item);
}

static char *unquote(char *text)
{
    size_t length = strlen(g_strstrip(text));
    if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* key: value [when] */
static bool read_scheduler_key(const Reader *reader, char **parts, GError **)
{
    const char *when = parts[3] ? parts[3] : "";
    if (g_ascii_strcasecmp(when, "none") == 0)
        return true;
    g_autofree char *lower = g_ascii_strdown(parts[1], -1);
    bool is_off_peak = g_ascii_strcasecmp(when, "non_prime") == 0;
    g_autofree char *key = g_strconcat(lower, is_off_peak ? " non_prime" : "", nullptr);
    Entry *entry = add(reader, add(reader, nullptr, "sched_config", nullptr), key, nullptr);
    if (!g_str_has_suffix(lower, "_sort_key"))
        g_string_truncate(entry->value, 0);
    append_item(entry, unquote(parts[2]));
    return true;
}

/* name id parent shares */
static bool read_entity(const Reader *reader, char **parts, GError **)
{
    Entry *entity =
        add(reader, add(reader, nullptr, "resource_group", nullptr), "entity", parts[1]);
    if (entity->value->len == 0) /* PBS too keeps the first */
        g_string_printf(entity->value, "%s %s", parts[2], parts[3]);
    return true;
}

static void remove_item(Entry *entry, const char *item)
{
    g_auto(GStrv) items = g_strsplit(entry->value->str, ",", -1);
    g_string_truncate(entry->value, 0);
    for (char **each = items; *each; each++)
        if (!g_str_equal(g_strstrip(*each), item))
            append_item(entry, *each);
}

/* a = 1, b += "x,y". A comma ends a value only if a name and a sign follow it. */
static bool assign(const Reader *reader, Entry *object, const char *text, GError **error)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("\\G\\s*([\\w.-]*\\w)\\s*([-+]?)=\\s*(\"[^\"]*+\"|'[^']*+'|.*?)"
                    "\\s*(?:,(?=\\s*[\\w.-]+\\s*[-+]?=)|\\s#.*$|$)",
                    0, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    int end = 0;
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        g_autofree char *key = g_ascii_strdown(parts[1], -1);
        Entry *attribute = add(reader, object, key, nullptr);
        if (!*parts[2])
            g_string_truncate(attribute->value, 0);
        (*parts[2] == '-' ? remove_item : append_item)(attribute, unquote(parts[3]));
        g_match_info_fetch_pos(match, 0, nullptr, &end);
    }
    return !text[end] ||
           fail(error, ROTA_ERROR_INVALID, "expected NAME = VALUE, and found '%.60s'", text + end);
}

static bool abbreviates(const char *word, const char *whole)
{
    return g_ascii_strncasecmp(word, whole, strlen(word)) == 0;
}

/* verb kind [name] assignments */
static bool read_command(const Reader *reader, char **parts, GError **error)
{
    static const char *const kinds[] = {"server", "queue", "node", "resource", "sched", "hook"};
    size_t kind = 0;
    while (kind < G_N_ELEMENTS(kinds) && !abbreviates(parts[2], kinds[kind]))
        kind++;
    if (kind == G_N_ELEMENTS(kinds) ||
        !(abbreviates(parts[1], "set") || abbreviates(parts[1], "create") ||
          abbreviates(parts[1], "import")))
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.40s %.40s' is not a command that qmgr's `print` gives", parts[1], parts[2]);
    bool is_single = *kinds[kind] == 's';
    if (!is_single && !*parts[3])
        return fail(error, ROTA_ERROR_INVALID, "the %s has no name", kinds[kind]);
    Entry *object = add(reader, nullptr, kinds[kind], is_single ? nullptr : parts[3]);
    return abbreviates(parts[1], "import") || assign(reader, object, parts[4], error);
}

static const struct {
    const char *pattern;
    bool (*read)(const Reader *reader, char **parts, GError **error);
} line_kinds[] = {
    {"^(\\w+)\\s*:\\s*(\"[^\"]*+\"|.*?)(?:\\s+((?i)all|prime|non_prime|none))?(?:\\s+#.*)?$",
     read_scheduler_key},
    {"^(\\S+)\\s+\\d+\\s+(\\S+)\\s+(\\d+)(?:\\s+#.*)?$", read_entity},
    {"^(\\w+)\\s+([A-Za-z]+)\\s+((?![\\w.-]+\\s*[-+]?=)\\S*+|)\\s*(.*)$", read_command},
};

static bool read_line(const Reader *reader, const GPtrArray *patterns, const char *text,
                      GError **error)
{
    if (!g_utf8_validate(text, -1, nullptr))
        return fail(error, ROTA_ERROR_INVALID, "the line is not UTF-8");
    for (guint i = 0; i < patterns->len; i++) {
        g_autoptr(GMatchInfo) match = nullptr;
        if (!g_regex_match(patterns->pdata[i], text, 0, &match))
            continue;
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        return line_kinds[i].read(reader, parts, error);
    }
    return fail(error, ROTA_ERROR_INVALID,
                "'%.60s' is no line of sched_config, of resource_group or of qmgr's `print server`",
                text);
}

bool pbs_read_file(Entry *root, const char *path, GError **error)
{
    enum { PBS_LINE_MAX = 4096 };
    g_autoptr(LineReader) lines = line_reader_open(path, error);
    if (!lines)
        return false;
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(line_kinds); i++)
        g_ptr_array_add(patterns, g_regex_new(line_kinds[i].pattern, 0, 0, nullptr));
    Line line;
    for (size_t size = 0; line_reader_next(lines, &line); size += line.length + 1) {
        const char *text = g_strstrip(line.text);
        Reader reader = {root, line_reader_name(lines), line.number};
        if (size > IMPORT_FILE_MAX || line.length > PBS_LINE_MAX)
            set_error(error, ROTA_ERROR_REFUSED, "the most is %s in a line, and %s in a file",
                      size_text(PBS_LINE_MAX).text, size_text(IMPORT_FILE_MAX).text);
        else if (!*text || *text == '#' || read_line(&reader, patterns, text, error))
            continue;
        return line_reader_blame(lines, error);
    }
    return line_reader_finish(lines, error);
}

/* ---- Values ---- */

bool pbs_take_flag(const Entry *parent, const char *key)
{
    Entry *entry = entry_take(parent, key);
    const char *text = entry ? entry->value->str : "false";
    if (g_regex_match_simple("^(t|true|y|yes|on|1)$", text, G_REGEX_CASELESS, 0))
        return true;
    if (entry && !g_regex_match_simple("^(f|false|n|no|off|0)$", text, G_REGEX_CASELESS, 0)) {
        entry->taken = false;
        entry->fault = "it is neither true nor false";
    }
    return false;
}

bool pbs_amount(Draft *draft, Entry *entry, const char *resource, const char *text, int64_t *amount)
{
    text = text ? text : entry->value->str;
    g_autoptr(GError) error = nullptr;
    bool sound = g_str_equal(resource, "walltime") ? history_duration(text, SECOND, amount, &error)
                 : g_str_equal(resource, "mem")    ? history_size(text, 1, amount, &error)
                                                   : history_count(text, amount, &error);
    if (!sound || !*text)
        draft_leave(draft, entry, "%s", sound ? "it has no value" : error->message);
    return sound && *text;
}

json_t *pbs_amount_to_json(const char *resource, int64_t amount)
{
    return g_str_equal(resource, "walltime") ? draft_duration(amount)
           : g_str_equal(resource, "mem")    ? draft_size(amount)
                                             : json_integer(amount);
}
