#include "formats/workload_format.h"

const Reason workload_no_runtime = {"no_runtime", "had no run time", true};
const Reason workload_no_submit = {"no_submit", "had no submit time", true};

/* The first line that is not blank decides. SWF is last, as it takes any that starts
 * with a digit. */
static const WorkloadFormat *const formats[] = {&json_workload_format, &pbs_log_format,
                                                &condor_history_format, &sacct_format, &swf_format};

static const WorkloadFormat *find_format(const char *line, GError **error)
{
    /* Such a file is one line, of which all but the start would be taken for a comment. */
    if (strchr(line, '\r')) {
        set_error(error, ROTA_ERROR_INVALID,
                  "its lines end with a carriage return alone: convert it with tr '\\r' '\\n'");
        return nullptr;
    }
    g_autoptr(GString) names = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (formats[i]->recognises(line))
            return formats[i];
        g_string_append_printf(names, "%s%s", i > 0 ? "; " : "", formats[i]->description);
    }
    set_error(error, ROTA_ERROR_INVALID,
              "'%.40s' does not begin a workload: remove any title, and give one of these: %s",
              line, names->str);
    return nullptr;
}

static bool read_lines(Reading *reading, const WorkloadFormat **format, GError **error)
{
    for (Line line; line_reader_next(reading->lines, &line);) {
        if (line.number % 4096 == 0)
            reading_show_progress(reading);
        const char *text = skip_blanks(line.text);
        if (!*text)
            continue;
        if (!*format && !(*format = find_format(text, error)))
            return line_reader_blame(reading->lines, error);
        if (!(*format)->read_line(reading, &line, error))
            return false;
    }
    if (!line_reader_finish(reading->lines, error))
        return false;
    return *format || fail(error, ROTA_ERROR_INVALID, "%s is empty: a workload has a job a line",
                           line_reader_name(reading->lines));
}

static bool read_jobs(Reading *reading, GError **error)
{
    if (json_list_follows(reading->lines))
        return json_list_read(reading, error);
    const WorkloadFormat *format = nullptr;
    bool done = read_lines(reading, &format, error);
    if (format && format->finish)
        format->finish(reading);
    return done;
}

Workload *workload_read(const char *path, atomic_uint *percent, GError **error)
{
    g_autoptr(LineReader) reader = line_reader_open(path, error);
    g_autoptr(Workload) workload = workload_new();
    if (!reader || !read_jobs(&(Reading){workload, reader, .percent = percent}, error))
        return nullptr;
    size_t line;
    if (!workload_finish(workload, &line, error)) {
        g_prefix_error(error, "%s:%zu: ", line_reader_name(reader), line);
        return nullptr;
    }
    return g_steal_pointer(&workload);
}
