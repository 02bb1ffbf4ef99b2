/* lines.h - the lines of a user's file, plain or gzipped, without a copy of each.
 *
 * A byte-order mark and the CR of CRLF are dropped here, and NUL bytes are refused, so that no
 * reader of a format has to know of them. Errors name the file and the line.
 */
#pragma once

#include "base/error.h"

enum { LINE_LENGTH_MAX = 16 << 20 };

typedef struct LineReader LineReader;

/* `text` ends with a NUL and has no line end. It may be written to, and lasts until the next. */
typedef struct {
    char *text;
    size_t length;
    size_t number; /* from 1 */
} Line;

LineReader *line_reader_open(const char *path, GError **error); /* "-" is standard input */
void line_reader_free(LineReader *reader);                      /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineReader, line_reader_free)

/* False at the end, and then line_reader_finish() says whether that was the end of the file. */
bool line_reader_next(LineReader *reader, Line *line);
bool line_reader_finish(const LineReader *reader, GError **error);

/* For a format that is not made of lines: what has not been read yet, with a NUL after it. It is
 * shorter than `least` only at the end of the file, and lasts until the next call. Its `number` is
 * that of the line on which it begins. */
Line line_reader_peek(LineReader *reader, size_t least);
void line_reader_skip(LineReader *reader, size_t length); /* no more than was peeked at */

/* Puts "FILE:LINE: " for the latest line in front of `error`. Always false. */
bool line_reader_blame(const LineReader *reader, GError **error);

const char *line_reader_name(const LineReader *reader); /* the path, or "standard input" */

/* How much of the file has been read, from 0 to 1; 0 for a pipe. */
double line_reader_progress(const LineReader *reader);
