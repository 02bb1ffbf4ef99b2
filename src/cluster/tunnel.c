#include "cluster/tunnel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* A stream sends no more than a window that the other side has not yet passed on, so a slow reader
 * holds up its own writer and nobody else. */
enum { CHUNK = 64 << 10, WINDOW = 8 * CHUNK };

typedef struct {
    Tunnel *tunnel;
    uint32_t id;
    int fd;
    struct event *readable, *writable;
    GByteArray *unwritten;
    size_t uncredited; /* sent */
    size_t owed;       /* written, and not yet credited. A credit is for one chunk */
    bool is_closing;   /* the other side has gone */
} Stream;

bool packet_parse(const char *bytes, size_t size, Packet *packet)
{
    if (size < sizeof packet->head)
        return false;
    memcpy(&packet->head, bytes, sizeof packet->head);
    packet->body = bytes + sizeof packet->head;
    packet->size = size - sizeof packet->head;
    return packet->head.version == PACKET_VERSION;
}

json_t *packet_json(const Packet *packet)
{
    return json_loadb(packet->body, packet->size, 0, nullptr);
}

static PacketHead next_head(Tunnel *tunnel, PacketKind kind, uint32_t stream)
{
    return (PacketHead){PACKET_VERSION, kind,           tunnel->session,
                        tunnel->term,   tunnel->sent++, stream};
}

void tunnel_send(Tunnel *tunnel, PacketKind kind, uint32_t stream, json_t *body)
{
    PacketHead head = next_head(tunnel, kind, stream);
    g_autoptr(GString) packet = g_string_new_len((const char *)&head, sizeof head);
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : nullptr;
    json_decref(body);
    g_string_append(packet, text ? text : "");
    tunnel->publish(tunnel->data, packet->str, packet->len);
}

static void stream_free(void *data)
{
    Stream *stream = data;
    event_free(stream->readable);
    event_free(stream->writable);
    close(stream->fd);
    g_byte_array_unref(stream->unwritten);
    g_free(stream);
}

static void close_stream(Stream *stream)
{
    if (!stream->is_closing)
        tunnel_send(stream->tunnel, PACKET_CLOSE, stream->id, nullptr);
    g_hash_table_remove(stream->tunnel->streams, GUINT_TO_POINTER(stream->id));
}

ON_EVENT(on_readable)
{
    Stream *stream = data;
    struct {
        PacketHead head;
        char body[CHUNK];
    } packet;
    ssize_t count = recv(stream->fd, packet.body, CHUNK, MSG_DONTWAIT);
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR))
            close_stream(stream);
        return;
    }
    packet.head = next_head(stream->tunnel, PACKET_DATA, stream->id);
    stream->tunnel->publish(stream->tunnel->data, &packet, sizeof packet.head + (size_t)count);
    stream->uncredited += (size_t)count;
    if (stream->uncredited >= WINDOW)
        event_del(stream->readable);
}

static void write_out(Stream *stream)
{
    GByteArray *bytes = stream->unwritten;
    ssize_t count = send(stream->fd, bytes->data, bytes->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) /* if the reader has gone, its last words are still to be read */
        count = errno == EAGAIN || errno == EINTR ? 0 : bytes->len;
    g_byte_array_remove_range(bytes, 0, (guint)count);
    for (stream->owed += (size_t)count; stream->owed >= CHUNK; stream->owed -= CHUNK)
        tunnel_send(stream->tunnel, PACKET_CREDIT, stream->id, nullptr);
    if (bytes->len > 0)
        event_add(stream->writable, nullptr);
    else if (stream->is_closing)
        close_stream(stream);
}

ON_EVENT(on_writable)
{
    write_out(data);
}

bool tunnel_receive(Tunnel *tunnel, const Packet *packet)
{
    if (packet->head.serial != tunnel->received++)
        return false;
    Stream *stream = g_hash_table_lookup(tunnel->streams, GUINT_TO_POINTER(packet->head.stream));
    if (!stream || stream->is_closing)
        return true;
    if (packet->head.kind == PACKET_DATA) {
        if (stream->unwritten->len + packet->size > WINDOW + CHUNK)
            return false;
        g_byte_array_append(stream->unwritten, (const guint8 *)packet->body, (guint)packet->size);
        write_out(stream);
    } else if (packet->head.kind == PACKET_CREDIT) {
        stream->uncredited -= MIN(stream->uncredited, CHUNK);
        event_add(stream->readable, nullptr);
    } else if (packet->head.kind == PACKET_CLOSE) {
        stream->is_closing = true;
        event_del(stream->readable);
        write_out(stream);
    }
    return true;
}

void tunnel_add_stream(Tunnel *tunnel, uint32_t id, int fd)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){
        .tunnel = tunnel,
        .id = id,
        .fd = fd,
        .readable = event_new(tunnel->loop, fd, EV_READ | EV_PERSIST, on_readable, stream),
        .writable = event_new(tunnel->loop, fd, EV_WRITE, on_writable, stream),
        .unwritten = g_byte_array_new(),
    };
    event_add(stream->readable, nullptr);
    g_hash_table_insert(tunnel->streams, GUINT_TO_POINTER(id), stream);
}

bool tunnel_has_stream(const Tunnel *tunnel, uint32_t id)
{
    return tunnel->streams && g_hash_table_contains(tunnel->streams, GUINT_TO_POINTER(id));
}

void tunnel_begin(Tunnel *tunnel, uint64_t session)
{
    tunnel_end(tunnel);
    tunnel->session = session;
    tunnel->streams = g_hash_table_new_full(nullptr, nullptr, nullptr, stream_free);
}

void tunnel_end(Tunnel *tunnel)
{
    g_clear_pointer(&tunnel->streams, g_hash_table_unref);
    tunnel->session = 0;
    tunnel->sent = tunnel->received = 0;
}
