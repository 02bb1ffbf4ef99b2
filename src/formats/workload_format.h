/* workload_format.h - the formats that workload_read() chooses from. */
#pragma once

#include "formats/lines.h"
#include "formats/workload.h"

#define WORKLOAD_UNKNOWN_USER "unknown"

typedef struct {
    const char *description;
    bool (*recognises)(const char *first_line); /* without its leading blanks */
    /* For each line that is not blank. A record of several lines may take more from `reader`.
     * Errors name the file and the line. */
    bool (*read_line)(Workload *workload, LineReader *reader, const Line *line, GError **error);
} WorkloadFormat;

extern const WorkloadFormat swf_format, json_workload_format;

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
