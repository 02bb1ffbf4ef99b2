/* tunnel.h - a session between the leading controller and one agent, and the sockets it carries.
 *
 * Packets are numbered. If one is missing the session is over and its sockets close, just as local
 * ones do when a process dies; their users then open others and reconcile, as they would on one
 * machine. So nothing is resent here, and nothing of an old session is ever acted on.
 *
 *   agent                      controller
 *   HELLO   a new session  ->
 *                          <-  WELCOME  with its term, once a commit has shown that it leads
 *   BEAT    its clock      ->
 *                          <-  BEAT     after a commit too, with a lease for the runner
 *   OPEN    who is calling ->
 *   DATA, CREDIT, CLOSE    <-> for each stream. Stream 0 leads to the node's runner
 *                          <-  RESET    this session is unknown; with session 0, a roll call
 *                          <-  LEAVE    an elastic node is given back
 */
#pragma once

#include "base/json.h"
#include "server/timer.h"

#define SUBJECT_UP "rota.up."     /* and a node's name */
#define SUBJECT_DOWN "rota.down." /* the same */
#define SUBJECT_ALL "rota.all"

constexpr Duration CLUSTER_TICK = SECOND / 4; /* how often each side looks at its clocks */

enum { PACKET_VERSION = 1, RUNNER_STREAM = 0 };

typedef enum {
    PACKET_HELLO,
    PACKET_WELCOME,
    PACKET_BEAT,
    PACKET_RESET,
    PACKET_LEAVE,
    PACKET_OPEN,
    PACKET_DATA,
    PACKET_CREDIT,
    PACKET_CLOSE,
} PacketKind;

/* In the machine's byte order, like the runner's frames. */
typedef struct {
    uint32_t version, kind;
    uint64_t session;
    int64_t term; /* higher for each new leader */
    uint32_t serial, stream;
} PacketHead;

typedef struct {
    PacketHead head;
    const char *body;
    size_t size;
} Packet;

/* False if it is too short, or of another version. */
bool packet_parse(const char *bytes, size_t size, Packet *packet);
json_t *packet_json(const Packet *packet); /* null if the body is not JSON */

typedef void Publisher(void *data, const void *bytes, size_t size);

typedef struct {
    struct event_base *loop;
    Publisher *publish;
    void *data;
    uint64_t session; /* 0 if there is none */
    int64_t term;
    uint32_t sent, received;
    GHashTable *streams;
} Tunnel;

void tunnel_begin(Tunnel *tunnel, uint64_t session);
void tunnel_end(Tunnel *tunnel); /* harmless twice */

/* Takes `body`, which may be null. */
void tunnel_send(Tunnel *tunnel, PacketKind kind, uint32_t stream, json_t *body);

/* For each packet of the session. Passes on what is for a stream; false if one has been missed. */
bool tunnel_receive(Tunnel *tunnel, const Packet *packet);

void tunnel_add_stream(Tunnel *tunnel, uint32_t id, int fd); /* takes `fd` */
bool tunnel_has_stream(const Tunnel *tunnel, uint32_t id);
