#include "formats/script.h"

#include "formats/user_file.h"
#include "model/request_fields.h"

#include <string.h>

enum { WARNINGS_MAX = 20 };

static const char blanks[] = " \t";
static const char byte_order_mark[] = "\xef\xbb\xbf";

static const Dialect *const dialects[] = {&pbs_dialect, &slurm_dialect};
enum { PBS, SLURM, DIALECT_COUNT };

/* A #PBS or #SBATCH line. They are read once it is known whose the script is. */
typedef struct {
    size_t line;
    char *options;
} Directive;

typedef struct {
    const char *name; /* of the file, for messages */
    Time now;
    Request *request; /* what the #ROTA lines give */
    GPtrArray *warnings;
    size_t warning_count;
    size_t line;
    size_t first_command; /* its line, or 0 */
    bool is_indented;
    GArray *directives[DIALECT_COUNT];
    GString *unfinished; /* a #PBS line that ended with a backslash */
} Scan;

static void directive_clear(void *directive)
{
    g_free(((Directive *)directive)->options);
}

static void scan_clear(Scan *scan)
{
    request_free(scan->request);
    for (size_t i = 0; i < DIALECT_COUNT; i++)
        g_array_unref(scan->directives[i]);
    g_string_free(scan->unfinished, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

static void warn(Scan *scan, const char *text)
{
    if (scan->warning_count++ < WARNINGS_MAX)
        add_warning(scan->warnings, "%s:%zu: %s", scan->name, scan->line, text);
}

/* Takes one option off `words`: "--cpus 4", "--cpus=4", "-c 4" or "-c4". */
static bool take_option(Scan *scan, char ***words, GError **error)
{
    const char *word = *(*words)++;
    if (word[0] != '-' || !word[1])
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.100s' is not an option: quote a value that holds spaces", word);
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const char *value = word[length] ? word + length + (word[length] == '=') : nullptr;
    g_autofree char *option = g_strndup(word, length);
    Field field;
    if (!field_for_option(option, &field, error))
        return false;

    if (!value && field_specs[field].kind == KIND_FLAG)
        value = "true";
    else if (!value && **words && !g_str_has_prefix(**words, "--"))
        value = *(*words)++;
    if (!value)
        return fail(error, ROTA_ERROR_INVALID, "%s needs a value", option);
    if (request_set(scan->request, field, value, scan->now, error))
        return true;
    g_prefix_error(error, "--%s: ", field_option(field));
    return false;
}

/* How much of `options` comes before a comment, which for Slurm may begin inside a word. */
static size_t before_comment(const char *options, bool even_in_word)
{
    int quote = 0;
    const char *at = options;
    for (; *at; at++) {
        if (*at == '\\' && at[1] && quote != '\'')
            at++;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? 0 : (guchar)*at;
        else if (*at == '#' && !quote && (even_in_word || at == options || strchr(blanks, at[-1])))
            break;
    }
    return (size_t)(at - options);
}

static char **split_words(const char *line, bool comments_in_words, GError **error)
{
    g_autofree char *options = g_strndup(line, before_comment(line, comments_in_words));
    char **words = nullptr;
    g_autoptr(GError) fault = nullptr;
    if (g_shell_parse_argv(options, nullptr, &words, &fault))
        return words;
    if (g_error_matches(fault, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING))
        return g_new0(char *, 1);
    set_error(error, ROTA_ERROR_INVALID, "a quote is not closed, or the line ends with \\");
    return nullptr;
}

static bool read_directive(Scan *scan, const char *options, GError **error)
{
    g_auto(GStrv) words = split_words(options, false, error);
    for (char **rest = words; rest && *rest;)
        if (!take_option(scan, &rest, error))
            return false;
    return words != nullptr;
}

/* What follows `marker` as a word of its own, in any case; or null. */
static const char *past_marker(const char *text, const char *marker)
{
    size_t length = strlen(marker);
    bool found = g_ascii_strncasecmp(text, marker, length) == 0 && strchr(blanks, text[length]);
    return found ? text + length + strspn(text + length, blanks) : nullptr;
}

/* Warns of a directive that stands where it does not count. */
static bool is_too_late(Scan *scan, const char *marker)
{
    if (!scan->first_command)
        return false;
    g_autofree char *text =
        g_strdup_printf("this %s line is ignored: move it above the first command, on line %zu",
                        marker, scan->first_command);
    warn(scan, text);
    return true;
}

static void keep_directive(Scan *scan, size_t dialect, const char *options)
{
    g_string_append(scan->unfinished, options);
    if (dialect == PBS && g_str_has_suffix(options, "\\")) {
        g_string_truncate(scan->unfinished, scan->unfinished->len - 1);
        return;
    }
    Directive directive = {scan->line, g_strdup(scan->unfinished->str)};
    g_array_append_val(scan->directives[dialect], directive);
    g_string_truncate(scan->unfinished, 0);
}

static bool ends_component(const char *word)
{
    return g_regex_match_simple("^(het|pack)job\\b", word, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static void read_foreign_comment(Scan *scan, const char *comment, size_t dialect)
{
    const char *marker = dialects[dialect]->marker;
    const char *options = past_marker(comment, marker);
    if (g_str_has_prefix(comment, marker) &&
        g_regex_match_simple("^--?[A-Za-z]", comment + strlen(marker), G_REGEX_RAW, 0))
        options = comment + strlen(marker);
    if (!options || !*options)
        return;
    /* "#PBS job script for..." is prose. */
    if (g_ascii_isalpha(*options) && !ends_component(options)) {
        if (g_str_has_prefix(comment, marker) && !scan->first_command)
            warn(scan, "this line is taken as a comment, since it does not begin with an option");
    } else if (!g_str_has_prefix(comment, marker)) {
        warn(scan, "this is a comment: to make it count, write its first word in capitals");
    } else if (dialect == SLURM && scan->is_indented && !scan->first_command) {
        warn(scan, "this is a comment: to make it count, begin the line with #SBATCH");
    } else if (!is_too_late(scan, marker)) {
        keep_directive(scan, dialect, options);
    }
}

static bool read_comment(Scan *scan, const char *comment, GError **error)
{
    const char *options = past_marker(comment, "#ROTA");
    /* "#rota is our scheduler" is prose. */
    if (options && (*options == '-' || g_str_has_prefix(comment, "#ROTA")))
        return is_too_late(scan, "#ROTA") || read_directive(scan, options, error);
    if (g_str_has_prefix(comment + 1 + strspn(comment + 1, blanks), "ROTA -"))
        warn(scan, "this is a comment: to make it count, write #ROTA with no space");
    for (size_t dialect = 0; dialect < DIALECT_COUNT; dialect++)
        read_foreign_comment(scan, comment, dialect);
    return true;
}

/* Such as `set -euo pipefail`, and nothing that could start a here-document or a quotation. */
static bool only_sets_options(const char *line)
{
    const char *options = past_marker(line, "set");
    const char *special = strpbrk(line, "#;&|<'\"`$\\");
    return options && (*options == '-' || *options == '+') && (!special || *special == '#');
}

static bool read_line(Scan *scan, const char *line, GError **error)
{
    if (scan->unfinished->len > 0)
        keep_directive(scan, PBS, line);
    else if (*line == '#')
        return read_comment(scan, line, error);
    else if (*line && !g_str_equal(line, ":") && !scan->first_command && !only_sets_options(line))
        scan->first_command = scan->line;
    return true;
}

static bool read_lines(Scan *scan, const char *text, size_t length, GError **error)
{
    g_autoptr(GString) line = g_string_new(nullptr);
    for (size_t at = 0; at < length; at += line->len + 1) {
        const char *end = memchr(text + at, '\n', length - at);
        g_string_truncate(line, 0);
        g_string_append_len(line, text + at, (end ? end : text + length) - (text + at));
        scan->line++;
        scan->is_indented = g_ascii_isspace(*line->str);
        if (!read_line(scan, g_strstrip(line->str), error)) {
            g_prefix_error(error, "%s:%zu: ", scan->name, scan->line);
            return false;
        }
    }
    if (scan->unfinished->len > 0)
        keep_directive(scan, PBS, "");
    return true;
}

/* Neither the kernel nor a shell can run a script as Windows saves it. One whose first line ends
 * in a plain newline is left byte for byte, since any CR in it is there on purpose. */
static GString *as_unix_text(const char *text, size_t length)
{
    GString *script = g_string_new_len(text, (gssize)length);
    if (g_str_has_prefix(script->str, byte_order_mark))
        g_string_erase(script, 0, sizeof byte_order_mark - 1);
    const char *first_end = strchr(script->str, '\n');
    if (!first_end || first_end == script->str || first_end[-1] != '\r')
        return script;
    size_t kept = 0;
    for (size_t i = 0; i < script->len; i++)
        if (script->str[i] != '\r' || script->str[i + 1] != '\n')
            script->str[kept++] = script->str[i];
    return g_string_truncate(script, kept);
}

static bool text_check(const GString *script, GError **error)
{
    size_t first_line = strcspn(script->str, "\n");
    if (script->len == 0)
        return fail(error, ROTA_ERROR_INVALID, "the script is empty");
    if (first_line < script->len && !script->str[first_line])
        return fail(error, ROTA_ERROR_INVALID,
                    "this is a binary or UTF-16 file, not a script: to run a program, put -- "
                    "before it");
    if (memchr(script->str, '\r', first_line))
        return fail(error, ROTA_ERROR_INVALID, "its lines end in CR: save it with Unix line ends");
    return true;
}

/* ---- Other schedulers' lines ---- */

static bool read_switches(const Scan *scan, const GArray *directives, Switches *switches,
                          GError **error)
{
    for (guint i = 0; i < directives->len; i++) {
        const Directive *directive = &g_array_index(directives, Directive, i);
        g_autofree char *where = g_strdup_printf("%s:%zu: ", scan->name, directive->line);
        g_autoptr(GString) line = g_string_new(directive->options);
        bool is_slurm = switches->table == slurm_switches;
        if (!is_slurm && g_str_has_prefix(line->str, "-l"))
            g_string_replace(line, ", ", ",", 0);
        g_auto(GStrv) words = split_words(line->str, is_slurm, error);
        if (!words) {
            g_prefix_error(error, "%s", where);
            return false;
        }
        g_auto(GStrv) strays = switches_read(switches, (const char *const *)words, OPTIONS_FIRST,
                                             where, scan->warnings, error);
        if (!strays)
            return false;
        if (*strays && ends_component(*strays))
            return fail(error, ROTA_ERROR_REFUSED, "%sa job's nodes are alike: submit each part",
                        where);
        if (*strays)
            return fail(error, ROTA_ERROR_INVALID,
                        "%s'%.100s' is not an option: use plain dashes, no spaces around '=' or "
                        "',', and quotes for a value that holds spaces",
                        where, *strays);
    }
    return true;
}

/* Whose directives count. sbatch reads #PBS lines too, if there are none of its own. */
static size_t choose_lines(Scan *scan, const ScriptReading *reading)
{
    bool shuns_pbs = reading->switches && switches_find(reading->switches, "ignore-pbs");
    bool has_slurm = scan->directives[SLURM]->len > 0;
    size_t chosen = reading->dialect != &pbs_dialect && (has_slurm || shuns_pbs) ? SLURM : PBS;
    size_t other = chosen == PBS ? SLURM : PBS;
    if (scan->directives[other]->len > 0 && !shuns_pbs)
        add_warning(scan->warnings, "%s:%zu: the %s lines are ignored: this is read as a %s script",
                    scan->name, g_array_index(scan->directives[other], Directive, 0).line,
                    dialects[other]->marker, dialects[chosen]->marker + 1);
    return chosen;
}

static bool translate(Scan *scan, ScriptReading *reading, Request *request, GError **error)
{
    size_t chosen = choose_lines(scan, reading);
    const Dialect *dialect = reading->dialect ? reading->dialect : dialects[chosen];
    if (!reading->dialect && scan->directives[chosen]->len == 0) {
        request_override(request, scan->request);
        return true;
    }
    g_auto(Switches) switches = switches_make(dialects[chosen]->switches);
    g_auto(ForeignJob) job =
        foreign_job_make(request, scan->request, scan->now, reading->ask, scan->warnings);
    if (!read_switches(scan, scan->directives[chosen], &switches, error))
        return false;
    if (reading->switches && dialect == dialects[chosen])
        switches_put_first(reading->switches, &switches);
    else if (!foreign_job_read(&job, dialects[chosen], &switches, error))
        return false;
    if ((reading->switches && !foreign_job_read(&job, dialect, reading->switches, error)) ||
        !dialect->finish(&job, error))
        return false;
    reading->waits = job.waits;
    return true;
}

/* `request` may have a command in place of a script. */
static bool read_job(const char *name, const GString *script, ScriptReading *reading,
                     Request *request, GError **error)
{
    g_auto(Scan) scan = {.name = name,
                         .now = reading->now,
                         .request = request_new(),
                         .warnings = reading->warnings,
                         .unfinished = g_string_new(nullptr)};
    for (size_t i = 0; i < DIALECT_COUNT; i++) {
        scan.directives[i] = g_array_new(FALSE, FALSE, sizeof(Directive));
        g_array_set_clear_func(scan.directives[i], directive_clear);
    }
    if (script && !read_lines(&scan, script->str, script->len, error))
        return false;
    if (reading->options)
        request_override(scan.request, reading->options);
    return translate(&scan, reading, request, error);
}

Request *script_parse(const char *path, const char *text, size_t length, ScriptReading *reading,
                      GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    const char *shown = is_stdin ? "standard input" : path;
    g_autoptr(Request) request = request_new();
    g_autoptr(GString) script = as_unix_text(text, length);
    if (!text_check(script, error) ||
        !request_set_script(request, script->str, script->len, error)) {
        g_prefix_error(error, "%s: ", shown);
        return nullptr;
    }
    /* A file whose name will not do leaves the job a plain one. */
    g_autofree char *name = is_stdin ? g_strdup("stdin") : g_path_get_basename(path);
    if (!request_set(request, FIELD_NAME, reading->name ? reading->name : name, 0, nullptr))
        request_set(request, FIELD_NAME, "script", 0, nullptr);
    return read_job(shown, script, reading, request, error) ? g_steal_pointer(&request) : nullptr;
}

Request *script_load(const char *path, ScriptReading *reading, GError **error)
{
    g_autoptr(GString) text = user_file_read(path, SCRIPT_SIZE_MAX, error);
    return text ? script_parse(path, text->str, text->len, reading, error) : nullptr;
}

Request *script_of_command(const char *const *command, ScriptReading *reading, GError **error)
{
    g_autoptr(Request) request = request_new();
    bool is_read = request_set_words(request, FIELD_COMMAND, command, error) &&
                   request_set(request, FIELD_NAME, reading->name, 0, error) &&
                   read_job(nullptr, nullptr, reading, request, error);
    return is_read ? g_steal_pointer(&request) : nullptr;
}
