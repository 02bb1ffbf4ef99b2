#include "cluster/uplink.h"

#include <stdlib.h>

constexpr Duration HELLO_PATIENCE_MAX = 8 * SECOND;

static Duration term_of(const Uplink *uplink, const char *name)
{
    return integer_at(uplink->terms, name);
}

static bool runs_jobs(const Uplink *uplink)
{
    return json_is_true(json_object_get(uplink->terms, "runs_jobs"));
}

static void publish(void *data, const void *bytes, size_t size)
{
    Uplink *uplink = data;
    bus_publish(uplink->bus, uplink->subject, bytes, size);
}

static void say_hello(Uplink *uplink)
{
    Time now = time_since_boot();
    uint64_t session = 0;
    while (session == 0)
        arc4random_buf(&session, sizeof session);
    uplink->is_welcome = false;
    uplink->hello_at = now + uplink->patience;
    uplink->patience = MIN(2 * uplink->patience, HELLO_PATIENCE_MAX);
    json_object_set_new(uplink->hello, "now", json_integer(now));
    if (uplink->end != TIME_NEVER)
        json_object_set_new(uplink->hello, "left", json_integer(uplink->end - now));
    tunnel_begin(&uplink->tunnel, session);
    tunnel_send(&uplink->tunnel, PACKET_HELLO, 0, json_incref(uplink->hello));
}

static void start_again(Uplink *uplink)
{
    uplink->patience = SECOND;
    say_hello(uplink);
}

static void send_beat(Uplink *uplink)
{
    Time now = time_since_boot();
    uplink->beat_at = now + term_of(uplink, "beat");
    tunnel_send(&uplink->tunnel, PACKET_BEAT, 0,
                json_pack("{sI ss*}", "now", (json_int_t)now, "fault", uplink->fault));
}

void uplink_set_fault(Uplink *uplink, char *fault)
{
    if (g_strcmp0(fault, uplink->fault) != 0)
        uplink->beat_at = 0;
    g_free(uplink->fault);
    uplink->fault = fault;
}

/* Whatever has been missed, a beat brings it to light. */
static void on_connect(void *data)
{
    Uplink *uplink = data;
    if (uplink->is_welcome)
        send_beat(uplink);
    else
        start_again(uplink);
}

static void take_welcome(Uplink *uplink)
{
    uplink->is_welcome = true;
    uplink->patience = SECOND;
    int runner = uplink->handlers.on_welcome(uplink->handlers.data, runs_jobs(uplink));
    send_beat(uplink);
    if (runner >= 0)
        tunnel_add_stream(&uplink->tunnel, RUNNER_STREAM, runner);
}

static void on_message(void *data, const char *, const char *bytes, size_t size)
{
    Uplink *uplink = data;
    Tunnel *tunnel = &uplink->tunnel;
    Packet packet;
    if (!packet_parse(bytes, size, &packet))
        return;
    const PacketHead *head = &packet.head;
    if (uplink->is_welcome && head->term < tunnel->term)
        return; /* a leader that has been deposed */
    if (head->session == 0)
        on_connect(uplink);
    if (head->session != tunnel->session)
        return;
    if (head->kind == PACKET_WELCOME && !uplink->is_welcome)
        tunnel->term = head->term;
    if (head->kind == PACKET_RESET || head->term != tunnel->term ||
        !tunnel_receive(tunnel, &packet)) {
        start_again(uplink);
        return;
    }
    if (head->kind == PACKET_WELCOME || head->kind == PACKET_BEAT) {
        json_decref(uplink->terms);
        uplink->terms = packet_json(&packet);
    }
    if (head->kind == PACKET_WELCOME)
        take_welcome(uplink);
    else if (head->kind == PACKET_LEAVE)
        uplink->handlers.on_leave(uplink->handlers.data);
    uplink->heard = time_since_boot();
}

ON_EVENT(on_tick)
{
    Uplink *uplink = data;
    Time now = time_since_boot();
    bool lacks_runner = runs_jobs(uplink) && !tunnel_has_stream(&uplink->tunnel, RUNNER_STREAM);
    if (uplink->is_welcome && now - uplink->heard > term_of(uplink, "silence"))
        start_again(uplink);
    else if ((!uplink->is_welcome || lacks_runner) && now >= uplink->hello_at)
        say_hello(uplink);
    else if (uplink->is_welcome && now >= uplink->beat_at)
        send_beat(uplink);
    timer_set(uplink->tick, CLUSTER_TICK);
}

Uplink *uplink_open(struct event_base *loop, const Credential *credential, json_t *hello, Time end,
                    UplinkHandlers handlers, GError **error)
{
    Uplink *uplink = g_new(Uplink, 1);
    *uplink = (Uplink){
        .handlers = handlers,
        .subject = g_strconcat(SUBJECT_UP, credential->name, nullptr),
        .tunnel = {.loop = loop, .publish = publish, .data = uplink},
        .tick = evtimer_new(loop, on_tick, uplink),
        .hello = hello,
        .end = end,
        .patience = SECOND,
        .heard = time_since_boot(),
    };
    timer_set(uplink->tick, CLUSTER_TICK);
    g_autofree char *own = g_strconcat(SUBJECT_DOWN, credential->name, nullptr);
    uplink->bus = bus_open(loop, credential, (const char *[]){own, SUBJECT_ALL, nullptr},
                           (BusHandlers){on_message, on_connect, uplink}, error);
    if (!uplink->bus)
        g_clear_pointer(&uplink, uplink_close);
    return uplink;
}

void uplink_close(Uplink *uplink)
{
    if (!uplink)
        return;
    if (uplink->is_welcome) /* so that launches wait for us, and are not sent into the void */
        tunnel_send(&uplink->tunnel, PACKET_CLOSE, RUNNER_STREAM, nullptr);
    tunnel_end(&uplink->tunnel);
    bus_close(uplink->bus);
    event_free(uplink->tick);
    json_decref(uplink->hello);
    json_decref(uplink->terms);
    g_free(uplink->subject);
    g_free(uplink->fault);
    g_free(uplink);
}
