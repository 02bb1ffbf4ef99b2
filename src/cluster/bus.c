#include "cluster/bus.h"

#include "server/log.h"

#include <nats/nats.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    CONNECT_WITHIN_MS = 5000,
    RETRY_MS = 200,
    PING_MS = 10000, /* with thousands of nodes, pings are most of what NATS does */
    PINGS_MISSED = 2,
    WRITE_WITHIN_MS = 2000, /* the longest that the loop can be held up */
    CLOSE_WITHIN_MS = 2000,
    TAKEN_AT_ONCE = 1000,
};

struct Bus {
    char *address;
    natsConnection *connection;
    GPtrArray *subscriptions;
    BusHandlers handlers;

    /* From the library's threads. */
    GAsyncQueue *inbox; /* natsMsg */
    int has_connected;  /* atomic */
    int bell;
    struct event *on_bell;
};

static void on_message(natsConnection *, natsSubscription *, natsMsg *message, void *data)
{
    Bus *bus = data;
    g_async_queue_lock(bus->inbox);
    bool was_empty = g_async_queue_length_unlocked(bus->inbox) == 0;
    g_async_queue_push_unlocked(bus->inbox, message);
    g_async_queue_unlock(bus->inbox);
    if (was_empty)
        eventfd_write(bus->bell, 1);
}

static void on_connected(natsConnection *, void *data)
{
    Bus *bus = data;
    g_atomic_int_set(&bus->has_connected, true);
    eventfd_write(bus->bell, 1);
}

static void on_error(natsConnection *, natsSubscription *, natsStatus status, void *)
{
    log_line("NATS: %s", natsStatus_GetText(status));
}

ON_EVENT(on_bell)
{
    Bus *bus = data;
    eventfd_t rings;
    eventfd_read(bus->bell, &rings);
    if (g_atomic_int_exchange(&bus->has_connected, false))
        bus->handlers.on_connect(bus->handlers.data);
    for (int taken = 0; taken < TAKEN_AT_ONCE; taken++) {
        natsMsg *message = g_async_queue_try_pop(bus->inbox);
        if (!message)
            return;
        bus->handlers.on_message(bus->handlers.data, natsMsg_GetSubject(message),
                                 natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));
        natsMsg_Destroy(message);
    }
    eventfd_write(bus->bell, 1);
}

static bool configure(natsOptions *options, const Credential *credential, Bus *bus)
{
    g_autofree char *url = g_strconcat("tls://", credential->address, nullptr);
    return !(natsOptions_SetURL(options, url) || natsOptions_SetSecure(options, true) ||
             natsOptions_SetCATrustedCertificates(options, credential->authority) ||
             natsOptions_SetCertificatesChain(options, credential->certificate, credential->key) ||
             natsOptions_SetExpectedHostname(options, BROKER_NAME) ||
             natsOptions_SetSendAsap(options, true) ||
             natsOptions_SetTimeout(options, CONNECT_WITHIN_MS) ||
             natsOptions_SetWriteDeadline(options, WRITE_WITHIN_MS) ||
             natsOptions_SetPingInterval(options, PING_MS) ||
             natsOptions_SetMaxPingsOut(options, PINGS_MISSED) ||
             natsOptions_SetMaxReconnect(options, -1) ||
             natsOptions_SetReconnectWait(options, RETRY_MS) ||
             natsOptions_SetReconnectJitter(options, RETRY_MS, RETRY_MS) ||
             natsOptions_SetRetryOnFailedConnect(options, true, on_connected, bus) ||
             natsOptions_SetReconnectedCB(options, on_connected, bus) ||
             natsOptions_SetErrorHandler(options, on_error, bus));
}

static bool join(Bus *bus, const Credential *credential, const char *const *subjects)
{
    natsOptions *options = nullptr;
    natsStatus status = natsOptions_Create(&options) || !configure(options, credential, bus)
                            ? NATS_ERR
                            : natsConnection_Connect(&bus->connection, options);
    natsOptions_Destroy(options);
    if (status != NATS_OK && status != NATS_NOT_YET_CONNECTED)
        return false;
    for (; *subjects; subjects++) {
        natsSubscription *subscription = nullptr;
        if (natsConnection_Subscribe(&subscription, bus->connection, *subjects, on_message, bus))
            return false;
        g_ptr_array_add(bus->subscriptions, subscription);
    }
    if (status == NATS_OK)
        on_connected(bus->connection, bus);
    return true;
}

Bus *bus_open(struct event_base *loop, const Credential *credential, const char *const *subjects,
              BusHandlers handlers, GError **error)
{
    Bus *bus = g_new(Bus, 1);
    *bus = (Bus){
        .address = g_strdup(credential->address),
        .subscriptions = g_ptr_array_new_with_free_func((GDestroyNotify)natsSubscription_Destroy),
        .handlers = handlers,
        .inbox = g_async_queue_new_full((GDestroyNotify)natsMsg_Destroy),
        .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    bus->on_bell = event_new(loop, bus->bell, EV_READ | EV_PERSIST, on_bell, bus);
    event_add(bus->on_bell, nullptr);
    if (join(bus, credential, subjects))
        return bus;
    set_error(error, ROTA_ERROR_SYSTEM, "cannot use NATS at %s: %s", bus->address,
              nats_GetLastError(nullptr));
    bus_close(bus);
    return nullptr;
}

void bus_close(Bus *bus)
{
    if (!bus)
        return;
    g_ptr_array_unref(bus->subscriptions);
    natsConnection_Destroy(bus->connection);
    event_free(bus->on_bell);
    if (nats_CloseAndWait(CLOSE_WITHIN_MS) != NATS_OK)
        return; /* a thread of the library may still call us */
    g_async_queue_unref(bus->inbox);
    close(bus->bell);
    g_free(bus->address);
    g_free(bus);
}

static bool is_connected(Bus *bus)
{
    return natsConnection_Status(bus->connection) == NATS_CONN_STATUS_CONNECTED;
}

void bus_publish(Bus *bus, const char *subject, const void *bytes, size_t size)
{
    if (is_connected(bus))
        natsConnection_Publish(bus->connection, subject, bytes, (int)size);
}

char *bus_trouble(Bus *bus)
{
    if (is_connected(bus))
        return nullptr;
    return g_strdup_printf(natsConnection_IsClosed(bus->connection)
                               ? "nats-server at %s has refused the credential"
                               : "nats-server at %s cannot be reached, or is another cluster's",
                           bus->address);
}
