#include "formats/script.h"

#include "formats/user_file.h"
#include "model/request_fields.h"

#include <string.h>

enum { WARNINGS_MAX = 20 };

static const char blanks[] = " \t";
static const char byte_order_mark[] = "\xef\xbb\xbf";

typedef struct {
    const char *name; /* of the file, for messages */
    Time now;
    Request *request;
    GPtrArray *warnings;
    size_t warning_count;
    size_t line;
    size_t first_command; /* its line, or 0 */
    bool saw_foreign;
} Scan;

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
    const char *value = word[length] ? word + length + (word[length] == '=') : NULL;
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

static bool read_directive(Scan *scan, const char *options, GError **error)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) fault = NULL;
    if (!g_shell_parse_argv(options, NULL, &words, &fault))
        return g_error_matches(fault, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING) ||
               fail(error, ROTA_ERROR_INVALID, "a quote is not closed, or the line ends with \\");
    for (char **rest = words; *rest;)
        if (!take_option(scan, &rest, error))
            return false;
    return true;
}

/* What follows `marker` as a word of its own, in any case; or NULL. */
static const char *past_marker(const char *text, const char *marker)
{
    size_t length = strlen(marker);
    bool found = g_ascii_strncasecmp(text, marker, length) == 0 && strchr(blanks, text[length]);
    return found ? text + length + strspn(text + length, blanks) : NULL;
}

static bool read_comment(Scan *scan, const char *comment, GError **error)
{
    const char *options = past_marker(comment, "#ROTA");
    /* "#rota is our scheduler" is prose. */
    bool is_directive = options && (*options == '-' || g_str_has_prefix(comment, "#ROTA"));
    if (is_directive && !scan->first_command)
        return read_directive(scan, options, error);

    if (is_directive) {
        g_autofree char *text = g_strdup_printf(
            "this #ROTA line is ignored: move it above the first command, on line %zu",
            scan->first_command);
        warn(scan, text);
    } else if (g_str_has_prefix(comment + 1 + strspn(comment + 1, blanks), "ROTA -")) {
        warn(scan, "this is a comment: to make it count, write #ROTA with no space");
    } else if (!scan->saw_foreign &&
               (past_marker(comment, "#PBS") || past_marker(comment, "#SBATCH"))) {
        scan->saw_foreign = true;
        warn(scan, "#PBS and #SBATCH lines are not read: write the options on #ROTA lines");
    }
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
    if (*line == '#')
        return read_comment(scan, line, error);
    if (*line && !scan->first_command && !only_sets_options(line))
        scan->first_command = scan->line;
    return true;
}

static bool read_lines(Scan *scan, const char *text, size_t length, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t at = 0; at < length; at += line->len + 1) {
        const char *end = memchr(text + at, '\n', length - at);
        g_string_truncate(line, 0);
        g_string_append_len(line, text + at, (end ? end : text + length) - (text + at));
        scan->line++;
        if (!read_line(scan, g_strstrip(line->str), error)) {
            g_prefix_error(error, "%s:%zu: ", scan->name, scan->line);
            return false;
        }
    }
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

Request *script_parse(const char *path, const char *text, size_t length, Time now,
                      GPtrArray *warnings, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    g_autoptr(Request) request = request_new();
    g_autoptr(GString) script = as_unix_text(text, length);
    Scan scan = {.name = is_stdin ? "standard input" : path,
                 .now = now,
                 .request = request,
                 .warnings = warnings};
    if (!text_check(script, error) ||
        !request_set_script(request, script->str, script->len, error)) {
        g_prefix_error(error, "%s: ", scan.name);
        return NULL;
    }
    /* A file whose name will not do leaves the job without one. */
    g_autofree char *name = is_stdin ? g_strdup("stdin") : g_path_get_basename(path);
    request_set(request, FIELD_NAME, name, now, NULL);
    return read_lines(&scan, script->str, script->len, error) ? g_steal_pointer(&request) : NULL;
}

Request *script_load(const char *path, Time now, GPtrArray *warnings, GError **error)
{
    g_autoptr(GString) text = user_file_read(path, SCRIPT_SIZE_MAX, error);
    return text ? script_parse(path, text->str, text->len, now, warnings, error) : NULL;
}
