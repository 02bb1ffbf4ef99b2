/* workload_format.h - the formats that workload_read() chooses from. */
#pragma once

#include "formats/lines.h"
#include "formats/workload.h"

#define WORKLOAD_UNKNOWN_USER "unknown"

typedef struct {
    Workload *workload;
    LineReader *lines;
    void *state; /* the format's own; null at first */
    atomic_uint *percent;
} Reading;

typedef struct {
    const char *description;
    bool (*recognises)(const char *first_line); /* without its leading blanks */
    /* For each line that is not blank. A record of several lines may take more of them. Errors
     * name the file and the line. */
    bool (*read_line)(Reading *reading, const Line *line, GError **error);
    void (*finish)(Reading *reading); /* also after an error; frees the state. May be null */
} WorkloadFormat;

extern const Reason workload_no_runtime, workload_no_submit;

extern const WorkloadFormat swf_format, json_workload_format;
extern const WorkloadFormat pbs_log_format, sacct_format, condor_history_format;

/* Whether the file begins with a JSON list, which may be one line of any length; and its jobs. */
bool json_list_follows(LineReader *lines);
bool json_list_read(Reading *reading, GError **error);

static inline void reading_show_progress(const Reading *reading)
{
    atomic_store(reading->percent, (unsigned)(100 * line_reader_progress(reading->lines)));
}

/* Control characters count as blanks, which makes this one comparison. */
static inline bool is_visible(char c)
{
    return (unsigned char)c > ' ';
}

static inline char *skip_blanks(char *text)
{
    while (*text == ' ' || (*text && !is_visible(*text)))
        text++;
    return text;
}
