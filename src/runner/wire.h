/* wire.h - orders and reports as bytes, and the buffered socket that carries them.
 *
 * A frame is its body's size and the version, 32 bits each, then the body. Both ends are on one
 * machine, so numbers are in its byte order. A runner outlives an upgrade of its daemon: a field
 * may be added at the end of a body if older readers can ignore it; all else needs a new version.
 */
#pragma once

#include "runner/message.h"

enum { WIRE_VERSION = 1, WIRE_BODY_MAX = 64 << 20 };

/* Below an instance's folder. */
#define RUNNER_FOLDER "runner"
#define RUNNER_SOCKET RUNNER_FOLDER "/socket"

/* An attempt's files are in the runner's own folder, and their names begin so. */
#define RUNNER_FILE_PREFIX "script-"
char *runner_hosts_path(const char *folder, AttemptId attempt);

/* Each appends a frame. An order that is too large leaves `frames` as it was. */
bool wire_put_order(GByteArray *frames, const Order *order, GError **error);
void wire_put_report(GByteArray *frames, const Report *report);

/* What they fill points into `body`, and has no null string. */
bool wire_get_order(Bytes body, Order *order, GError **error);
bool wire_get_report(Bytes body, Report *report, GError **error);

/* Never blocks. */
typedef struct {
    int fd;
    GByteArray *in, *out; /* append frames to `out` */
    size_t taken, sent;   /* how much of each is done with */
} Channel;

Channel *channel_new(int fd);        /* takes `fd` */
void channel_free(Channel *channel); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Channel, channel_free)

/* True if more is left to write. What a closed peer cannot take is dropped. */
bool channel_flush(Channel *channel);

/* Reads once, which ends the life of earlier bodies. False if the peer is gone. */
bool channel_fill(Channel *channel);

/* Takes the next whole frame. False if there is none, with `error` set if the stream is bad. */
bool channel_next(Channel *channel, Bytes *body, GError **error);
