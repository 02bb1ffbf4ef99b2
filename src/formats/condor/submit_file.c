#include "formats/condor/submit_file.h"

#include "formats/condor/queue.h"
#include "formats/lines.h"
#include "formats/user_file.h"

#include <inttypes.h>
#include <string.h>

enum { NESTING_MAX = 16, INCLUDES_MAX = 100 };

typedef enum { TAKING, SEEKING, PASSED } Branch; /* of an `if`: in it, before it, after it */

typedef struct {
    const SubmitFile *file;
    Macros macros;
    LineReader *lines; /* the innermost file; null for the command line */
    char *place;       /* of the statement */
    size_t size;
    int includes, queues, depth;
    Branch branches[NESTING_MAX + 1];
    bool is_blamed;
} Reader;

static bool read_file(Reader *reader, const char *path, GError **error);
static bool read_lines(Reader *reader, const char *const *lines, GError **error);

/* The next line that is neither blank nor a comment, or null. */
static char *next_line(Reader *reader, size_t *number)
{
    Line line;
    while (reader->lines && reader->size <= SUBMIT_FILE_MAX &&
           line_reader_next(reader->lines, &line)) {
        reader->size += line.length + 1;
        *number = line.number;
        if (*g_strstrip(line.text) && *line.text != '#')
            return line.text;
    }
    return nullptr;
}

/* ---- queue ---- */

static void provide_number(Reader *reader, const char *name, int64_t number)
{
    char text[24];
    g_snprintf(text, sizeof text, "%" PRId64, number);
    macros_provide(&reader->macros, name, text, reader->place);
}

static bool make_jobs(Reader *reader, const Queue *queue, GError **error)
{
    double total = (double)reader->macros.process;
    for (guint i = 0; i < queue->items->len; i++)
        total += queue_selects(queue, i) ? (double)queue->count : 0;
    if (total > SUBMIT_JOBS_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "that makes %.0f jobs, and the most is %d", total,
                    SUBMIT_JOBS_MAX);
    for (guint i = 0; i < queue->items->len; i++) {
        if (!queue_selects(queue, i))
            continue;
        queue_set_variables(queue, &reader->macros, queue->items->pdata[i], reader->place);
        provide_number(reader, "ItemIndex", i);
        provide_number(reader, "Row", i);
        for (int64_t step = 0; step < queue->count; step++, reader->macros.process++) {
            provide_number(reader, "Step", step);
            reader->is_blamed = !reader->file->take_job(&reader->macros, reader->file->data, error);
            if (reader->is_blamed)
                return false;
        }
    }
    queue_set_variables(queue, &reader->macros, nullptr, reader->place);
    return true;
}

static bool read_queue(Reader *reader, const char *text, GError **error)
{
    g_auto(Queue) queue = {};
    if (!reader->lines && text != reader->file->queue)
        return fail(error, ROTA_ERROR_INVALID, "write -queue, or put it in the file");
    if (reader->lines && reader->file->queue)
        return fail(error, ROTA_ERROR_INVALID, "-queue is for a file with no queue statement");
    reader->queues++;
    if (!read_lines(reader, reader->file->last, error) ||
        !queue_parse(&queue, &reader->macros, text, error))
        return false;
    for (size_t number; queue.is_open;) {
        const char *line = next_line(reader, &number);
        if (!line)
            return fail(error, ROTA_ERROR_INVALID, "the list needs a line with ')' to end it");
        queue.is_open = *line != ')';
        if (queue.is_open && !queue_add_line(&queue, line, error))
            return false;
    }
    return make_jobs(reader, &queue, error);
}

/* ---- if and include ---- */

static bool is_true(Reader *reader, const char *condition, bool *truth, GError **error)
{
    g_autofree char *text = macros_expand(&reader->macros, condition, error);
    if (!text)
        return false;
    bool is_negated = *text == '!';
    const char *rest = g_strchug(text + is_negated);
    double number = g_ascii_strcasecmp(rest, "yes") == 0;
    if (g_ascii_strncasecmp(rest, "defined", strlen("defined")) == 0) {
        const char *name = g_strchug(text + is_negated + strlen("defined"));
        Macro *macro = macros_find(&reader->macros, name);
        if (macro)
            macro->is_used = true;
        number = strchr(condition, '$') ? *name != '\0' : macro && *macro->value;
    } else if (*rest && number == 0 && g_ascii_strcasecmp(rest, "no") != 0 &&
               !macros_number(&reader->macros, rest, &number, error)) {
        return false;
    }
    *truth = (number != 0) != is_negated;
    return true;
}

/* `else` has no condition. */
static bool try_branch(Reader *reader, const char *condition, GError **error)
{
    Branch *branch = &reader->branches[reader->depth];
    bool truth = true;
    if (reader->depth == 0)
        return fail(error, ROTA_ERROR_INVALID, "there is no 'if' before it");
    if (*branch == SEEKING && *condition && !is_true(reader, condition, &truth, error))
        return false;
    *branch = *branch != SEEKING ? PASSED : truth ? TAKING : SEEKING;
    return true;
}

static bool read_if(Reader *reader, const char *condition, GError **error)
{
    if (reader->depth == NESTING_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d levels of 'if'", NESTING_MAX);
    Branch outer = reader->branches[reader->depth++];
    reader->branches[reader->depth] = outer == TAKING ? SEEKING : PASSED;
    return try_branch(reader, condition, error);
}

static bool read_endif(Reader *reader, const char *, GError **error)
{
    return reader->depth-- > 0 || fail(error, ROTA_ERROR_INVALID, "there is no 'if' before it");
}

static bool read_include(Reader *reader, const char *text, GError **error)
{
    if (*text != ':' || g_str_has_suffix(text, "|"))
        return fail(error, ROTA_ERROR_REFUSED, "rota includes only files: write 'include : FILE'");
    if (++reader->includes > INCLUDES_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d included files", INCLUDES_MAX);
    g_autofree char *path = macros_expand(&reader->macros, text + 1, error);
    return path && read_file(reader, path, error);
}

/* ---- Statements ---- */

static bool read_statement(Reader *reader, char *text, GError **error)
{
    static const struct {
        const char *word;
        bool (*read)(Reader *reader, const char *rest, GError **error);
        bool steers; /* so it counts in a branch that is not taken */
    } statements[] = {
        {"queue", read_queue, false}, {"include", read_include, false}, {"if", read_if, true},
        {"elif", try_branch, true},   {"else", try_branch, true},       {"endif", read_endif, true},
    };
    if (strpbrk(text, CLUSTER_MARK PROCESS_MARK "\r"))
        return fail(error, ROTA_ERROR_INVALID,
                    "the line holds a control character, or ends with a carriage return alone");
    size_t length = strcspn(text, " \t=:");
    char *rest = text + length + strspn(text + length, " \t");
    bool is_taken = reader->branches[reader->depth] == TAKING;
    for (size_t i = 0; *rest != '=' && i < G_N_ELEMENTS(statements); i++)
        if (length == strlen(statements[i].word) &&
            g_ascii_strncasecmp(text, statements[i].word, length) == 0)
            return (!is_taken && !statements[i].steers) || statements[i].read(reader, rest, error);
    if (!is_taken)
        return true;
    if (*rest != '=')
        return fail(error, ROTA_ERROR_INVALID,
                    "expected 'name = value' or 'queue', and found '%.60s'", text);
    text[length] = '\0';
    return macros_define(&reader->macros, text, g_strchug(rest + 1), reader->place, error);
}

static bool blame(Reader *reader, GError **error)
{
    if (!reader->is_blamed)
        g_prefix_error(error, "%s: ", reader->place);
    reader->is_blamed = true;
    return false;
}

static bool read_lines(Reader *reader, const char *const *lines, GError **error)
{
    LineReader *outer = g_steal_pointer(&reader->lines);
    char *outer_place = reader->place;
    reader->place = "the command line";
    bool sound = true;
    for (; sound && *lines; lines++) {
        g_autofree char *text = g_strstrip(g_strdup(*lines));
        sound = read_statement(reader, text, error) || blame(reader, error);
    }
    reader->lines = outer;
    reader->place = outer_place;
    return sound;
}

static bool read_statements(Reader *reader, GError **error)
{
    size_t number;
    for (const char *line; (line = next_line(reader, &number));) {
        g_autofree char *place = g_strdup_printf("%s:%zu", line_reader_name(reader->lines), number);
        g_autoptr(GString) text = g_string_new(line);
        while (text->len > 0 && text->str[text->len - 1] == '\\') {
            Line more;
            g_string_truncate(text, text->len - 1);
            if (text->len > SUBMIT_FILE_MAX || !line_reader_next(reader->lines, &more))
                break;
            reader->size += more.length + 1;
            g_string_append(text, *g_strstrip(more.text) == '#' ? "\\" : more.text);
        }
        reader->place = place;
        if (!read_statement(reader, text->str, error))
            return blame(reader, error);
    }
    reader->is_blamed = true;
    if (reader->size > SUBMIT_FILE_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "%s is too large", line_reader_name(reader->lines));
    reader->is_blamed = !line_reader_finish(reader->lines, error);
    return !reader->is_blamed;
}

static bool read_file(Reader *reader, const char *path, GError **error)
{
    g_autoptr(LineReader) lines = line_reader_open(path, error);
    LineReader *outer = reader->lines;
    char *outer_place = reader->place;
    reader->lines = lines;
    bool sound = lines && read_statements(reader, error);
    reader->lines = outer;
    reader->place = outer_place;
    return sound;
}

static void provide_facts(Reader *reader)
{
    static const char *const formats[][2] = {
        {"SUBMIT_TIME", "%s"}, {"YEAR", "%Y"}, {"MONTH", "%m"}, {"DAY", "%d"}};
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *text = g_date_time_format(now, formats[i][1]);
        macros_provide(&reader->macros, formats[i][0], text, "");
    }
    macros_provide(&reader->macros, "SUBMIT_FILE", reader->file->path, "");
}

static bool read_all(Reader *reader, GError **error)
{
    const SubmitFile *file = reader->file;
    if (!read_lines(reader, file->before, error) || !read_file(reader, file->path, error))
        return false;
    if (reader->depth > 0)
        return fail(error, ROTA_ERROR_INVALID, "%s: an 'if' has no 'endif'", file->path);
    if (file->queue)
        return read_queue(reader, file->queue, error) || blame(reader, error);
    return reader->queues > 0 ||
           fail(error, ROTA_ERROR_INVALID, "%s has no 'queue' statement, so it makes no jobs",
                file->path);
}

bool submit_file_read(const SubmitFile *file, GPtrArray *warnings, GError **error)
{
    Reader reader = {.file = file, .macros = macros_make(), .place = "-queue"};
    provide_facts(&reader);
    bool sound = read_all(&reader, error);
    for (guint i = 0; sound && reader.macros.process > 0 && i < reader.macros.all->len; i++) {
        const Macro *macro = reader.macros.all->pdata[i];
        if (!macro->is_used)
            add_warning(warnings, "%s: the line '%s = %.60s' was unused. Is it a typo?",
                        macro->place, macro->name, macro->value);
    }
    macros_clear(&reader.macros);
    return sound;
}
