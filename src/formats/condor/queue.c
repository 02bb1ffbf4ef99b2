#include "formats/condor/queue.h"

#include "formats/condor/submit_file.h"
#include "formats/lines.h"

#include <glob.h>
#include <string.h>

#define SEPARATORS ", \t"

void queue_clear(Queue *queue)
{
    g_strfreev(queue->variables);
    g_free(queue->only);
    g_free(queue->slice);
    g_free(queue->source);
    g_clear_pointer(&queue->items, g_ptr_array_unref);
}

static char **split_words(const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, SEPARATORS, -1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (char **part = parts; *part; part++)
        if (**part)
            g_strv_builder_add(words, *part);
    return g_strv_builder_end(words);
}

static bool add_item(Queue *queue, const char *item, GError **error)
{
    g_ptr_array_add(queue->items, g_strdup(item));
    return queue->items->len <= 10 * SUBMIT_JOBS_MAX ||
           fail(error, ROTA_ERROR_REFUSED, "the most is %d items", 10 * SUBMIT_JOBS_MAX);
}

static bool add_matches(Queue *queue, const char *pattern, GError **error)
{
    glob_t found = {};
    glob(pattern, GLOB_MARK, nullptr, &found);
    bool sound = true;
    for (size_t i = 0; sound && i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        bool is_folder = g_str_has_suffix(path, "/");
        path[strlen(path) - is_folder] = '\0';
        if (g_ascii_tolower(*queue->only) != (is_folder ? 'f' : 'd'))
            sound = add_item(queue, path, error);
    }
    globfree(&found);
    return sound;
}

bool queue_add_line(Queue *queue, const char *line, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(line));
    if (!*text || *text == '#')
        return true;
    if (queue->form == QUEUE_FROM)
        return add_item(queue, text, error);
    g_auto(GStrv) words = split_words(text);
    for (char **word = words; *word; word++)
        if (!(queue->form == QUEUE_IN ? add_item : add_matches)(queue, *word, error))
            return false;
    return true;
}

static bool add_file(Queue *queue, const char *path, GError **error)
{
    g_autoptr(LineReader) lines = line_reader_open(path, error);
    Line line;
    for (size_t size = 0; lines && line_reader_next(lines, &line); size += line.length + 1) {
        if (size > SUBMIT_FILE_MAX)
            return fail(error, ROTA_ERROR_REFUSED, "%s is over %dM", path, SUBMIT_FILE_MAX >> 20);
        if (!queue_add_line(queue, line.text, error))
            return false;
    }
    return lines && line_reader_finish(lines, error);
}

static bool add_output(Queue *queue, const char *command, GError **error)
{
    g_autofree char *output = nullptr;
    int status;
    if (!g_spawn_command_line_sync(command, &output, nullptr, &status, error) ||
        !g_spawn_check_wait_status(status, error))
        return false;
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++)
        if (!queue_add_line(queue, *line, error))
            return false;
    return true;
}

static bool add_source(Queue *queue, GError **error)
{
    char *source = queue->source, *last = source + strlen(source) - (*source != '\0');
    if (*source == '(') {
        queue->is_open = *last != ')';
        if (!queue->is_open)
            *last = '\0';
        return queue_add_line(queue, source + 1, error);
    }
    if (queue->form != QUEUE_FROM)
        return queue_add_line(queue, source, error);
    if (*last != '|')
        return add_file(queue, source, error);
    *last = '\0';
    return add_output(queue, source, error);
}

static bool read_count(Queue *queue, const Macros *macros, const char *text, GError **error)
{
    double count = 1;
    if (*text && !macros_number(macros, text, &count, error))
        return false;
    queue->count = (int64_t)count;
    return count >= 0 || fail(error, ROTA_ERROR_INVALID, "the number of jobs is negative");
}

bool queue_parse(Queue *queue, Macros *macros, const char *text, GError **error)
{
    enum { COUNT = 1, VARIABLES, FORM, ONLY, SLICE, SOURCE, PART_COUNT };
    g_autofree char *expanded = macros_expand(macros, text, error);
    if (!expanded)
        return false;
    g_auto(GStrv) parts = g_regex_split_simple(
        "^([^A-Za-z_]*+) ((?: [A-Za-z_][\\w.]*+ [\\s,]++ )*?) (in|from|matching) \\b \\s*"
        "((?<=matching\\s) (?:files|dirs|any) (?=[\\s(\\[]) |) \\s*"
        "(\\[ [-\\d\\s]* : [-\\d\\s]* :? [\\d\\s]* ] |) \\s* (.*)$",
        expanded, G_REGEX_EXTENDED | G_REGEX_CASELESS | G_REGEX_RAW, 0);
    queue->items = g_ptr_array_new_with_free_func(g_free);
    bool is_plain = g_strv_length(parts) < PART_COUNT;
    queue->variables = split_words(is_plain || !*parts[VARIABLES] ? "Item" : parts[VARIABLES]);
    queue->slice = g_strdup(is_plain ? "" : parts[SLICE] + (*parts[SLICE] == '['));
    if (is_plain)
        return read_count(queue, macros, expanded, error) && add_item(queue, "", error);
    char form = g_ascii_tolower(*parts[FORM]);
    queue->form = form == 'i' ? QUEUE_IN : form == 'f' ? QUEUE_FROM : QUEUE_MATCHING;
    queue->only = g_strdup(parts[ONLY]);
    queue->source = g_strdup(parts[SOURCE]);
    return read_count(queue, macros, g_strstrip(parts[COUNT]), error) && add_source(queue, error);
}

bool queue_selects(const Queue *queue, int64_t index)
{
    int64_t length = queue->items->len, figures[] = {0, length, 1}; /* start, end and step */
    const char *at = queue->slice;
    for (size_t i = 0; at && i < G_N_ELEMENTS(figures); i++) {
        char *end;
        int64_t figure = g_ascii_strtoll(at, &end, 10);
        if (end > at)
            figures[i] = figure < 0 ? MAX(length + figure, 0) : figure;
        at = strchr(at, ':') ? strchr(at, ':') + 1 : nullptr;
    }
    return index >= figures[0] && index < figures[1] &&
           (index - figures[0]) % MAX(figures[2], 1) == 0;
}

/* A comma or white space ends a field, and the last takes the rest. */
void queue_set_variables(const Queue *queue, Macros *macros, const char *item, const char *place)
{
    for (char **variable = queue->variables; queue->form != QUEUE_PLAIN && *variable; variable++) {
        size_t length = !item ? 0 : variable[1] ? strcspn(item, SEPARATORS) : strlen(item);
        g_autofree char *field = g_strndup(item, length);
        macros_provide(macros, *variable, field, place);
        if (item) {
            item += length + strspn(item + length, " \t");
            item += *item == ',' ? 1 + strspn(item + 1, " \t") : 0;
        }
    }
}
