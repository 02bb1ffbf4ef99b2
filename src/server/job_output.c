/* job_output.c - the method `output`: a piece of what a job has written, read off the loop. */
#include "server/call.h"
#include "server/jobs.h"
#include "server/launch.h"
#include "server/values.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_MAX = 1 << 20, READS_AT_ONCE = 16 };

typedef struct {
    Call *call;
    char *path;
    int64_t owner; /* whose file it must be, or -1 */
    bool has_ended;
    int errors, is_raw;
    json_int_t attempt, offset, limit, size;
    char *bytes;
    ssize_t length;
    int fault; /* an errno */
} Piece;

static void read_open_file(Piece *piece, int fd)
{
    struct stat file = {};
    fstat(fd, &file);
    /* A job may name any path, such as one of the daemon's own files. */
    if (!S_ISREG(file.st_mode) || (piece->owner >= 0 && file.st_uid != piece->owner)) {
        piece->fault = EACCES;
        return;
    }
    piece->size = file.st_size;
    if (piece->offset < 0)
        piece->offset = MAX(piece->size + piece->offset, 0);
    piece->length = pread(fd, piece->bytes, (size_t)piece->limit, piece->offset);
    piece->fault = piece->length < 0 ? errno : 0;
}

static void read_piece(void *data)
{
    Piece *piece = data;
    int fd = open(piece->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        piece->fault = errno == ENOENT ? 0 : errno;
        piece->offset = MAX(piece->offset, 0);
        return;
    }
    read_open_file(piece, fd);
    close(fd);
}

/* A character that the piece cuts in two is left for the next piece. */
static ssize_t whole_characters(const Piece *piece)
{
    const char *end = piece->bytes + piece->length;
    const char *last = g_utf8_find_prev_char(piece->bytes, end);
    bool has_more = !piece->has_ended || piece->offset + piece->length < piece->size;
    bool is_cut = last && *last && g_utf8_get_char_validated(last, end - last) == (gunichar)-2;
    return has_more && is_cut ? last - piece->bytes : piece->length;
}

static void on_read(void *data)
{
    g_autofree Piece *piece = data;
    g_autofree char *path = piece->path, *bytes = piece->bytes;
    piece->call->server->output_reads--;
    if (piece->fault) {
        g_autoptr(GError) error = nullptr;
        set_error(&error, ROTA_ERROR_REFUSED, "the daemon cannot read %s (%s): use 'rota logs'",
                  path, g_strerror(piece->fault));
        call_finish(piece->call, nullptr, error);
        return;
    }
    ssize_t length = piece->is_raw ? piece->length : whole_characters(piece);
    g_autofree char *valid = piece->is_raw ? nullptr : g_utf8_make_valid(bytes, length);
    json_t *text = valid ? json_string_nocheck(valid) : bytes_to_json(bytes, (size_t)length);
    call_finish(piece->call,
                json_pack("{so sI sI sI sb}", "text", text, "offset", piece->offset, "next",
                          piece->offset + length, "size", piece->size, "ended", piece->has_ended),
                nullptr);
}

static bool find_file(Call *call, const json_t *id, Piece *piece, GError **error)
{
    Server *server = call->server;
    g_autoptr(Record) job = jobs_find_json(server, id, error);
    g_auto(LoadedRequest) loaded = {};
    if (!job)
        return false;
    JobRef ref = job->ref;
    if (!call_owns(call, job))
        return fail(error, ROTA_ERROR_DENIED, "job %s is %s's, and its output is not yours to see",
                    job_ref_text(ref).text, job->shape->user);
    if (job->array.count > 0)
        return fail(error, ROTA_ERROR_REFUSED, "job %s is an array: each element has its output",
                    job_ref_text(ref).text);
    if (!request_load(server->loader, ref.id, &loaded, error))
        return false;
    const Request *request = loaded.request;
    piece->path = launch_output_path(
        request, piece->errors && request->error ? request->error : request->output, ref,
        piece->attempt > 0 ? (size_t)piece->attempt : record_attempt_count(job));
    piece->owner = server->instance->is_system ? loaded.stored->uid : -1;
    piece->has_ended = job_state_is_final(job->state);
    return true;
}

json_t *method_output(Call *call, GError **error)
{
    Piece piece = {.call = call, .limit = PIECE_MAX};
    json_t *id = nullptr;
    if (call->server->output_reads >= READS_AT_ONCE) {
        set_error(error, ROTA_ERROR_SYSTEM, "too many reads of output are waiting for their disks");
        return nullptr;
    }
    if (!call_params(call, error, "{so s?b s?b s?I s?I s?I}", "id", &id, "errors", &piece.errors,
                     "raw", &piece.is_raw, "attempt", &piece.attempt, "offset", &piece.offset,
                     "limit", &piece.limit) ||
        !find_file(call, id, &piece, error))
        return nullptr;
    piece.limit = CLAMP(piece.limit, 4, PIECE_MAX);
    piece.bytes = g_malloc((size_t)piece.limit);
    call->server->output_reads++;
    background_run(call->server->background, read_piece, on_read, g_memdup2(&piece, sizeof piece));
    return nullptr;
}
