#include "runner/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10, BUFFER_KEPT = 1 << 20 };

typedef struct {
    uint32_t size, version;
} Header;

/* One description of each message serves both directions: it writes if `frames` is set. */
typedef struct {
    GByteArray *frames;
    Bytes rest; /* still to read */
    bool bad;
} Codec;

static const char *take(Codec *codec, size_t size)
{
    codec->bad |= size > codec->rest.size;
    if (codec->bad)
        return nullptr;
    const char *start = codec->rest.data;
    codec->rest = (Bytes){start + size, codec->rest.size - size};
    return start;
}

static void code_raw(Codec *codec, void *value, size_t size)
{
    if (codec->frames) {
        g_byte_array_append(codec->frames, value, size);
        return;
    }
    const char *start = take(codec, size);
    if (start)
        memcpy(value, start, size);
}

#define CODE_NUMBER(codec, field) code_raw(codec, &(field), sizeof(field))

static void code_flag(Codec *codec, bool *flag)
{
    uint8_t byte = *flag;
    CODE_NUMBER(codec, byte);
    *flag = byte != 0;
}

static void code_bytes(Codec *codec, Bytes *bytes)
{
    uint64_t size = bytes->size;
    CODE_NUMBER(codec, size);
    if (!codec->frames) {
        const char *start = take(codec, size);
        *bytes = (Bytes){start, start ? size : 0};
    } else if (size > WIRE_BODY_MAX) {
        codec->bad = true;
    } else if (size > 0) {
        g_byte_array_append(codec->frames, (const guint8 *)bytes->data, size);
    }
}

static void code_strings(Codec *codec, Bytes *strings)
{
    code_bytes(codec, strings);
    if (!codec->frames && strings->size > 0 && strings->data[strings->size - 1] != '\0')
        codec->bad = true;
}

static void code_string(Codec *codec, const char **text)
{
    Bytes bytes = {*text, *text ? strlen(*text) + 1 : 0};
    code_strings(codec, &bytes);
    *text = bytes.size > 0 ? bytes.data : "";
}

static void code_launch(Codec *codec, Launch *launch)
{
    code_flag(codec, &launch->in_order);
    code_strings(codec, &launch->arguments);
    code_strings(codec, &launch->environment);
    code_bytes(codec, &launch->script);
    code_bytes(codec, &launch->hosts);
    code_string(codec, &launch->directory);
    code_string(codec, &launch->output);
    code_string(codec, &launch->errors);
    code_string(codec, &launch->image);
    code_string(codec, &launch->prologue);
    code_string(codec, &launch->gpus);
    CODE_NUMBER(codec, launch->uid);
    CODE_NUMBER(codec, launch->gid);
    CODE_NUMBER(codec, launch->umask);
    code_flag(codec, &launch->private_output);
    CODE_NUMBER(codec, launch->limit_count);
    codec->bad |= launch->limit_count < 0 || launch->limit_count > RLIM_NLIMITS;
    for (int i = 0; !codec->bad && i < launch->limit_count; i++) {
        CODE_NUMBER(codec, launch->limits[i].resource);
        CODE_NUMBER(codec, launch->limits[i].soft);
        CODE_NUMBER(codec, launch->limits[i].hard);
    }
    CODE_NUMBER(codec, launch->cpus);
    CODE_NUMBER(codec, launch->mem);
    CODE_NUMBER(codec, launch->time);
    CODE_NUMBER(codec, launch->grace);
    CODE_NUMBER(codec, launch->warn_signal);
    CODE_NUMBER(codec, launch->warn_before);
    code_string(codec, &launch->cpu_list);
}

static void code_order(Codec *codec, Order *order)
{
    CODE_NUMBER(codec, order->kind);
    CODE_NUMBER(codec, order->attempt);
    codec->bad |= order->kind >= ORDER_KIND_COUNT;
    if (order->kind == ORDER_LAUNCH)
        code_launch(codec, &order->launch);
    else if (order->kind == ORDER_SET_TIME || order->kind == ORDER_LEASE)
        CODE_NUMBER(codec, order->launch.time);
    else if (order->kind == ORDER_PREEMPT)
        CODE_NUMBER(codec, order->launch.grace);
    else if (order->kind == ORDER_RESUME)
        code_string(codec, &order->launch.cpu_list);
}

static void code_report(Codec *codec, Report *report)
{
    CODE_NUMBER(codec, report->kind);
    CODE_NUMBER(codec, report->attempt);
    CODE_NUMBER(codec, report->at);
    CODE_NUMBER(codec, report->pid);
    code_string(codec, &report->text);
    codec->bad |= report->kind >= REPORT_KIND_COUNT;
    if (report->kind == REPORT_GPU) {
        code_string(codec, &report->gpu.uuid);
        code_string(codec, &report->gpu.name);
        CODE_NUMBER(codec, report->gpu.mem);
    } else if (report->kind == REPORT_READY) {
        code_string(codec, &report->node.incarnation);
        CODE_NUMBER(codec, report->node.cpus);
        CODE_NUMBER(codec, report->node.mem);
        code_string(codec, &report->node.memory_by);
        code_string(codec, &report->node.cpus_by);
        code_string(codec, &report->node.kill_by);
    } else if (report->kind == REPORT_ENDED) {
        Outcome *outcome = &report->outcome;
        CODE_NUMBER(codec, outcome->state);
        CODE_NUMBER(codec, outcome->exit_code);
        CODE_NUMBER(codec, outcome->signal);
        code_flag(codec, &outcome->node_fault);
        CODE_NUMBER(codec, outcome->cpu_time);
        CODE_NUMBER(codec, outcome->peak_mem);
        codec->bad |= outcome->state >= JOB_STATE_COUNT || !job_state_is_final(outcome->state);
    }
}

/* Leaves room for a header, and returns where. */
static size_t begin_frame(GByteArray *frames)
{
    size_t start = frames->len;
    g_byte_array_set_size(frames, start + sizeof(Header));
    return start;
}

static bool end_frame(const Codec *codec, size_t start)
{
    Header header = {codec->frames->len - start - sizeof header, WIRE_VERSION};
    memcpy(codec->frames->data + start, &header, sizeof header);
    if (!codec->bad && header.size <= WIRE_BODY_MAX)
        return true;
    g_byte_array_set_size(codec->frames, start);
    return false;
}

bool wire_put_order(GByteArray *frames, const Order *order, GError **error)
{
    Codec codec = {.frames = frames};
    Order copy = *order;
    size_t start = begin_frame(frames);
    code_order(&codec, &copy);
    return end_frame(&codec, start) ||
           fail(error, ROTA_ERROR_REFUSED, "the command, script and environment are over %s",
                size_text(WIRE_BODY_MAX).text);
}

void wire_put_report(GByteArray *frames, const Report *report)
{
    Codec codec = {.frames = frames};
    Report copy = *report;
    size_t start = begin_frame(frames);
    code_report(&codec, &copy);
    if (!end_frame(&codec, start))
        g_error("a report of kind %d is malformed", report->kind);
}

bool wire_get_order(Bytes body, Order *order, GError **error)
{
    Codec codec = {.rest = body};
    *order = (Order){};
    code_order(&codec, order);
    return !codec.bad || fail(error, ROTA_ERROR_INVALID, "a malformed order");
}

bool wire_get_report(Bytes body, Report *report, GError **error)
{
    Codec codec = {.rest = body};
    *report = (Report){};
    code_report(&codec, report);
    return !codec.bad || fail(error, ROTA_ERROR_INVALID, "a malformed report");
}

char *runner_hosts_path(const char *folder, AttemptId attempt)
{
    return g_strdup_printf("%s/" RUNNER_FILE_PREFIX "%" G_GUINT64_FORMAT ".hosts", folder, attempt);
}

Channel *channel_new(int fd)
{
    Channel *channel = g_new(Channel, 1);
    *channel = (Channel){.fd = fd, .in = g_byte_array_new(), .out = g_byte_array_new()};
    return channel;
}

void channel_free(Channel *channel)
{
    if (!channel)
        return;
    close(channel->fd);
    g_byte_array_unref(channel->in);
    g_byte_array_unref(channel->out);
    g_free(channel);
}

/* Drops the first `*done` bytes. A large buffer would make every later fork slower. */
static void drop_done(GByteArray *buffer, size_t *done)
{
    if (*done == buffer->len && *done > BUFFER_KEPT)
        g_free(g_byte_array_steal(buffer, nullptr));
    else if (*done > 0)
        g_byte_array_remove_range(buffer, 0, *done);
    *done = 0;
}

bool channel_flush(Channel *channel)
{
    GByteArray *out = channel->out;
    while (channel->sent < out->len) {
        ssize_t count = send(channel->fd, out->data + channel->sent, out->len - channel->sent,
                             MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (count < 0)
            shutdown(channel->fd, SHUT_RDWR); /* so that both ends learn of the gap */
        channel->sent = count < 0 ? out->len : channel->sent + count;
    }
    if (channel->sent >= out->len / 2)
        drop_done(out, &channel->sent);
    return out->len > 0;
}

bool channel_fill(Channel *channel)
{
    drop_done(channel->in, &channel->taken);
    guint8 block[READ_SIZE];
    ssize_t count = recv(channel->fd, block, sizeof block, MSG_DONTWAIT);
    if (count > 0)
        g_byte_array_append(channel->in, block, count);
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

bool channel_next(Channel *channel, Bytes *body, GError **error)
{
    Header header;
    size_t left = channel->in->len - channel->taken;
    if (left < sizeof header)
        return false;
    const char *start = (const char *)channel->in->data + channel->taken;
    memcpy(&header, start, sizeof header);
    if (header.version != WIRE_VERSION)
        return fail(error, ROTA_ERROR_INVALID,
                    "the other end speaks version %u of the runner's protocol, and this one %d",
                    header.version, WIRE_VERSION);
    if (header.size > WIRE_BODY_MAX)
        return fail(error, ROTA_ERROR_INVALID, "a message is over %s",
                    size_text(WIRE_BODY_MAX).text);
    if (left - sizeof header < header.size)
        return false;
    *body = (Bytes){start + sizeof header, header.size};
    channel->taken += sizeof header + header.size;
    return true;
}
