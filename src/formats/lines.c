#include "formats/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Real logs unpack to between 5 and 100 times their size. */
enum { CHUNK = 128 << 10, UNPACKED_FREELY = 32 << 20, UNPACKED_RATIO_MAX = 250 };

struct LineReader {
    char *name;
    gzFile file; /* zlib passes a plain file through */
    off_t file_size;
    char *buffer;
    size_t room;
    size_t start, end; /* what has not been handed out; a NUL follows it */
    size_t number;
    bool drained;
    const char *fault; /* why the reading stopped early, or null */
};

LineReader *line_reader_open(const char *path, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        set_error(error, ROTA_ERROR_SYSTEM, "cannot read %s: %s", path, g_strerror(errno));
        return nullptr;
    }
    LineReader *reader = g_new(LineReader, 1);
    *reader = (LineReader){
        .name = g_strdup(is_stdin ? "standard input" : path),
        .file = gzdopen(fd, "rb"),
        .file_size = S_ISREG(status.st_mode) ? status.st_size : 0,
        .buffer = g_malloc0(1),
    };
    gzbuffer(reader->file, CHUNK / 2); /* reads of twice this go straight into our buffer */
    return reader;
}

void line_reader_free(LineReader *reader)
{
    if (!reader)
        return;
    gzclose(reader->file);
    g_free(reader->buffer);
    g_free(reader->name);
    g_free(reader);
}

/* Moves the unfinished line to the front, and reads more behind it. */
static void refill(LineReader *reader)
{
    size_t kept = reader->end - reader->start;
    memmove(reader->buffer, reader->buffer + reader->start, kept);
    size_t wanted = MAX(kept, (size_t)CHUNK); /* doubling keeps a long line's cost linear */
    if (reader->room <= kept + wanted) {
        reader->room = kept + wanted + 1;
        reader->buffer = g_realloc(reader->buffer, reader->room);
    }
    int got = gzread(reader->file, reader->buffer + kept, (unsigned)wanted);
    reader->start = 0;
    reader->end = kept + (size_t)MAX(got, 0);
    reader->buffer[reader->end] = '\0';
    reader->drained = got <= 0;

    int status;
    gzerror(reader->file, &status);
    if (reader->drained && status != Z_OK)
        reader->fault =
            status == Z_ERRNO ? g_strerror(errno) : "the compressed data is damaged or cut short";
    z_off_t unpacked = gztell(reader->file), packed = gzoffset(reader->file);
    if (unpacked > UNPACKED_FREELY && packed > 0 && unpacked / packed > UNPACKED_RATIO_MAX) {
        reader->fault = "it is compressed more than 250 times over; if that is meant, unpack it";
        reader->drained = true;
    }
}

/* The newline or the end of the file that closes the next line; null if there is no line. */
static char *find_line_end(LineReader *reader)
{
    while (!reader->fault) {
        char *start = reader->buffer + reader->start, *stop = strchrnul(start, '\n');
        if (stop - start > LINE_LENGTH_MAX)
            reader->fault = "the line is longer than 16M";
        else if (*stop == '\n')
            return stop;
        else if (stop < reader->buffer + reader->end)
            reader->fault = "a NUL byte: the file is binary or UTF-16, and must be UTF-8 text";
        else if (reader->drained)
            return stop > start ? stop : nullptr;
        else
            refill(reader);
    }
    return nullptr;
}

bool line_reader_next(LineReader *reader, Line *line)
{
    char *stop = find_line_end(reader);
    if (!stop)
        return false;
    char *text = reader->buffer + reader->start;
    reader->start = (size_t)(stop - reader->buffer) + (*stop == '\n');
    while (stop > text && stop[-1] == '\r')
        stop--;
    *stop = '\0';
    /* On any line, since files get joined end to end. */
    if (*text == '\xef' && g_str_has_prefix(text, "\xef\xbb\xbf"))
        text += 3;
    *line = (Line){text, (size_t)(stop - text), ++reader->number};
    return true;
}

Line line_reader_peek(LineReader *reader, size_t least)
{
    while (reader->end - reader->start < least && !reader->drained)
        refill(reader);
    return (Line){reader->buffer + reader->start, reader->end - reader->start, reader->number + 1};
}

void line_reader_skip(LineReader *reader, size_t length)
{
    for (size_t stop = reader->start + length; reader->start < stop; reader->start++)
        reader->number += reader->buffer[reader->start] == '\n';
}

bool line_reader_finish(const LineReader *reader, GError **error)
{
    return !reader->fault || fail(error, ROTA_ERROR_INVALID, "%s:%zu: %s", reader->name,
                                  reader->number + 1, reader->fault);
}

bool line_reader_blame(const LineReader *reader, GError **error)
{
    g_prefix_error(error, "%s:%zu: ", reader->name, reader->number);
    return false;
}

const char *line_reader_name(const LineReader *reader)
{
    return reader->name;
}

double line_reader_progress(const LineReader *reader)
{
    if (reader->file_size == 0)
        return 0;
    return MIN(1, (double)gzoffset(reader->file) / (double)reader->file_size);
}
