#include "formats/workload_format.h"

/* The first line that is not blank decides. */
static const WorkloadFormat *const formats[] = {&json_workload_format, &swf_format};

static const WorkloadFormat *find_format(const char *line, GError **error)
{
    /* Such a file is one line, of which all but the start would be taken for a comment. */
    if (strchr(line, '\r')) {
        set_error(error, ROTA_ERROR_INVALID,
                  "its lines end with a carriage return alone: convert it with tr '\\r' '\\n'");
        return NULL;
    }
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (formats[i]->recognises(line))
            return formats[i];
        g_string_append_printf(names, "%s%s", i > 0 ? ", or " : "", formats[i]->description);
    }
    set_error(error, ROTA_ERROR_INVALID, "'%.40s' does not begin a workload: write %s", line,
              names->str);
    return NULL;
}

static bool read_lines(Workload *workload, LineReader *reader, atomic_uint *percent, GError **error)
{
    const WorkloadFormat *format = NULL;
    for (Line line; line_reader_next(reader, &line);) {
        if (line.number % 16384 == 0)
            atomic_store(percent, (unsigned)(100 * line_reader_progress(reader)));
        const char *text = skip_blanks(line.text);
        if (!*text)
            continue;
        if (!format && !(format = find_format(text, error)))
            return line_reader_blame(reader, error);
        if (!format->read_line(workload, reader, &line, error))
            return false;
    }
    if (!line_reader_finish(reader, error))
        return false;
    return format || fail(error, ROTA_ERROR_INVALID, "%s is empty: a workload has a job a line",
                          line_reader_name(reader));
}

Workload *workload_read(const char *path, atomic_uint *percent, GError **error)
{
    g_autoptr(LineReader) reader = line_reader_open(path, error);
    g_autoptr(Workload) workload = workload_new();
    if (!reader || !read_lines(workload, reader, percent, error))
        return NULL;
    size_t line;
    if (!workload_finish(workload, &line, error)) {
        g_prefix_error(error, "%s:%zu: ", line_reader_name(reader), line);
        return NULL;
    }
    return g_steal_pointer(&workload);
}
