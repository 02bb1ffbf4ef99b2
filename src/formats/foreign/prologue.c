/* prologue.c - a foreign job's files, environment and variables.
 *
 * What is not known until the job starts is left to its prologue. Users' text goes into that only
 * through g_shell_quote().
 */
#include "formats/foreign/job.h"

#include "base/host.h"
#include "model/request_fields.h"
#include "model/settings.h"

void foreign_variable(ForeignJob *job, const char *name, const char *text)
{
    g_autofree char *quoted = text ? g_shell_quote(text) : nullptr;
    if (text)
        g_string_append_printf(job->prologue, "export %s=%s\n", name, quoted);
}

void foreign_late_variable(ForeignJob *job, const char *name, const char *format, ...)
{
    g_string_append_printf(job->prologue, "export %s=\"", name);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(job->prologue, format, arguments);
    va_end(arguments);
    g_string_append(job->prologue, "\"\n");
}

/* ---- Files ---- */

/* A path twice over: as rota's pattern, if that can say it, and as a word for the shell. */
typedef struct {
    GString *pattern, *word;
    bool needs_shell, has_id, has_index;
} Path;

static void path_clear(Path *path)
{
    g_string_free(path->pattern, TRUE);
    g_string_free(path->word, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Path, path_clear)

static void add_text(Path *path, const char *text, size_t length)
{
    g_autofree char *part = g_strndup(text, length);
    g_autofree char *quoted = g_shell_quote(part);
    g_string_append(path->pattern, part);
    g_string_append(path->word, quoted);
    path->needs_shell |= strchr(part, '%') != nullptr;
}

static void add_number(Path *path, bool is_index, int width)
{
    g_string_append(path->pattern, is_index ? "%a" : "%j");
    g_string_append_printf(path->word, "$(printf %%0%dd $%s)", width,
                           is_index ? "ROTA_ARRAY_INDEX" : "ROTA_JOB_ID");
    *(is_index ? &path->has_index : &path->has_id) = true;
    path->needs_shell |= width > 1;
}

/* False if `letter` stands for nothing. */
static bool add_placeholder(Path *path, const Request *request, char letter, int width)
{
    bool is_array = request->array.count > 0;
    const char *text = letter == 'x'   ? request->name
                       : letter == 'u' ? own_user_name()
                       : letter == '%' ? "%"
                       : letter == 's' ? "batch"
                                       : nullptr;
    if (letter == 'n' || letter == 't')
        text = &"0000000000"[10 - width];
    if (letter == 'a' && !is_array)
        text = "4294967294"; /* as Slurm has it */

    if (text) {
        add_text(path, text, strlen(text));
    } else if (letter == 'N') {
        g_string_append(path->word, "\"$rota_host\"");
        path->needs_shell = true;
    } else if (letter && strchr("AajJ", letter)) {
        add_number(path, letter == 'a', width);
        if (is_array && g_ascii_tolower(letter) == 'j') {
            add_text(path, "_", 1);
            add_number(path, true, 1);
        }
    } else {
        return false;
    }
    return true;
}

static Path path_read(const Request *request, const char *text)
{
    Path path = {.pattern = g_string_new(nullptr), .word = g_string_new(nullptr)};
    while (*text) {
        size_t digits = strspn(text + 1, G_CSET_DIGITS);
        uint64_t width = digits ? g_ascii_strtoull(text + 1, nullptr, 10) : 1;
        size_t length = 1 + strcspn(text + 1, "%");
        if (*text == '%' && add_placeholder(&path, request, text[1 + digits], CLAMP(width, 1, 10)))
            length = digits + 2;
        else
            add_text(&path, text, length);
        text += length;
    }
    return path;
}

static bool set_stream(ForeignJob *job, GString *prologue, Field field, GError **error)
{
    bool is_output = field == FIELD_OUTPUT;
    g_auto(Path) path = path_read(job->request, is_output ? job->output : job->error);
    bool by_shell = path.needs_shell || job->indices;
    bool joins = is_output && !job->error && !job->own->error;
    if (by_shell)
        g_string_append_printf(prologue,
                               "rota_file=%s\n"
                               "[[ $rota_file != ?*/* ]] || mkdir -p -- \"${rota_file%%/*}\"\n"
                               "exec %s>>\"$rota_file\"%s || exit\n",
                               path.word->str, is_output ? "" : "2", joins ? " 2>&1" : "");
    /* rota appends. Elements that share a file must not wipe out each other's lines. */
    bool is_shared = job->request->array.count > 0 && !path.has_index;
    if (!job->appends && !is_shared && !path.has_id)
        g_string_append_printf(prologue,
                               "[[ $ROTA_ATTEMPT = 1 && -f /dev/fd/%d ]] && : >/dev/fd/%d\n",
                               2 - is_output, 2 - is_output);
    return request_set(job->request, field, by_shell ? "/dev/null" : path.pattern->str, 0, error);
}

static bool set_files(ForeignJob *job, GString *prologue, GError **error)
{
    if (g_strcmp0(job->output, job->error) == 0 || job->own->error)
        g_clear_pointer(&job->error, g_free);
    if (job->own->output)
        g_clear_pointer(&job->output, g_free);
    if ((job->output && !set_stream(job, prologue, FIELD_OUTPUT, error)) ||
        (job->error && !set_stream(job, prologue, FIELD_ERROR, error)))
        return false;
    if (job->input) {
        g_auto(Path) path = path_read(job->request, job->input);
        g_string_append_printf(prologue, "exec <%s || exit\n", path.word->str);
    }
    return true;
}

/* ---- The environment ---- */

static char **pass_on(char **variables, const char *name)
{
    return g_getenv(name) ? g_environ_setenv(variables, name, g_getenv(name), TRUE) : variables;
}

static char **base_environment()
{
    /* The last three let the job's own commands find this instance. */
    static const char *const kept[] = {"PATH",      "SHELL",           "LANG",          "TZ",
                                       "ROTA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"};
    char **variables = g_environ_setenv(nullptr, "HOME", g_get_home_dir(), TRUE);
    variables = g_environ_setenv(variables, "USER", own_user_name(), TRUE);
    variables = g_environ_setenv(variables, "LOGNAME", own_user_name(), TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        variables = pass_on(variables, kept[i]);
    return variables;
}

char **foreign_environment(const ForeignJob *job)
{
    if (job->inherits && job->exports->len == 0)
        return nullptr;
    char **variables = job->inherits ? g_get_environ() : base_environment();
    for (guint i = 0; i < job->exports->len; i++) {
        g_auto(GStrv) sides = g_strsplit(job->exports->pdata[i], "=", 2);
        variables = sides[1] ? g_environ_setenv(variables, sides[0], sides[1], TRUE)
                             : pass_on(variables, sides[0]);
    }
    return variables;
}

bool foreign_seal(ForeignJob *job, GError **error)
{
    g_autoptr(GString) prologue = g_string_new(nullptr);
    if (job->indices)
        g_string_append_printf(prologue, "[[ '%s' = *\" $ROTA_ARRAY_INDEX \"* ]] || exit 0\n",
                               job->indices);
    g_string_append(prologue, "rota_host=${ROTA_NODE:-" LOCAL_NODE "}\n"
                              "rota_hosts=,${ROTA_NODES:-$rota_host},\n"
                              "[[ $rota_host != " LOCAL_NODE " ]] || {\n"
                              "    rota_host=${HOSTNAME%%.*}\n"
                              "    rota_hosts=${rota_hosts/," LOCAL_NODE ",/,$rota_host,}\n"
                              "}\n"
                              "rota_hosts=${rota_hosts:1:-1}\n");
    g_auto(GStrv) variables = foreign_environment(job);
    if (!set_files(job, prologue, error) ||
        (variables &&
         !request_set_environment(job->request, (const char *const *)variables, error)))
        return false;
    g_string_append(prologue, job->prologue->str);
    return request_set(job->request, FIELD_PROLOGUE, prologue->str, 0, error);
}
