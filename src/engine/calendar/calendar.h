/* calendar.h - what is free on each node over time, and where a job fits.
 *
 * A node is a timeline for each resource and for each GPU. Totals over the nodes are kept too, but
 * only to rule a start out quickly. Searches change no answer. Room that is taken must be given
 * back by the time its span ends: that is how a search learns that a full node is worth a look.
 */
#pragma once

#include "engine/calendar/timeline.h"
#include "engine/engine.h"

typedef struct Calendar Calendar;

/* A node's resources, other than its cards. Named counters follow these two. */
enum { RESOURCE_CPUS, RESOURCE_MEM, RESOURCE_COUNTERS };

typedef struct {
    int32_t resource;
    int64_t amount;
} Need;

/* A need that is on no node: a licence, a quota, an array's %N. */
typedef struct {
    Timeline *line;
    int64_t amount;
    const char *name;
    const char *quota_of; /* whose quota it is; null for a counter */
    int64_t most;         /* of a quota */
    bool is_shared;       /* a quota that counts more than one owner's jobs */
} Claim;

typedef struct {
    int32_t nodes;
    int32_t need_count, claim_count;
    int32_t gpus;
    int64_t gpu_mem;
    Need needs[RESOURCE_COUNTERS + COUNTERS_MAX]; /* on each node; cpus come first */
    Claim *claims;
    const uint32_t *choices; /* the nodes that it may use, the best first; null for all */
    uint32_t choice_count;
    bool is_seated; /* it is on them already, so it does not matter if they are closed */
} Demand;

/* The calendar borrows `nodes` (NodeSpec) and `closed`, which marks those that take no new job. */
Calendar *calendar_new(const GArray *nodes, const bool *closed);
void calendar_free(Calendar *calendar); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Calendar, calendar_free)

/* The resource that stands for a node counter; -1 if no node has it. */
int32_t calendar_resource(const Calendar *calendar, const char *counter);
const char *calendar_resource_name(const Calendar *calendar, int32_t resource);

/* Whether the node would be large enough if it were idle. */
bool calendar_node_suits(const Calendar *calendar, uint32_t node, const Demand *demand);

typedef enum {
    OVER_NOTHING = 0,
    OVER_ROOM = 1 << 0, /* a node or a counter */
    OVER_QUOTA = 1 << 1,
} Overdraft;

/* Takes the room whether it is there or not, and says where it was not. */
Overdraft calendar_take(Calendar *calendar, const Demand *demand, const Seat *seats, Span span);
void calendar_give_back(Calendar *calendar, const Demand *demand, const Seat *seats, Span span);

/* While a node is overdrawn, the totals understate what the others have and are not used. This
 * looks whether that is over. */
void calendar_review(Calendar *calendar, Time now);

/* No job with more cpus in all can start at `now`. */
int64_t calendar_cpus_free(const Calendar *calendar, Time now);
/* Nor can one with more than `free` that would still be running at `at`. */
Step calendar_bottleneck(const Calendar *calendar, Time now);

int64_t calendar_free_at(const Calendar *calendar, uint32_t node, int32_t resource, Time at);
int32_t calendar_cards_free(const Calendar *calendar, uint32_t node, int64_t gpu_mem, Time at);

/* Whether any of what the seats use is, just now, taken out of room that is kept for a place. */
bool calendar_encroaches(const Calendar *calendar, const Demand *demand, const Seat *seats,
                         Time now);

/* A calendar of the same nodes with nothing on them, to be filled by calendar_set_aside(). */
Calendar *calendar_new_empty(const Calendar *model);

/* Takes the reservation's part of one node, and gives it to `inner` unless that is null. False if
 * the node is overdrawn by it. */
bool calendar_set_aside(Calendar *calendar, Calendar *inner, uint32_t node,
                        const Reservation *reservation, Time now);

/* Takes from `inner` whatever the node is overdrawn by within the span. False if
 * that is nothing. */
bool calendar_pass_on_overdraft(const Calendar *calendar, Calendar *inner, uint32_t node,
                                Span span);

typedef struct {
    Time now;
    Window window;
    bool spare_places; /* leave alone the room that is kept for places */
    /* To move a booking earlier without lifting it: what it holds counts as free. */
    const Seat *own_seats;
    Time own_start;
    /* For a start now or never: how many of the demand's first nodes are known to have no room.
     * The search adds to it. May be null. */
    uint32_t *nodes_full;
} Search;

/* The earliest start, or TIME_NEVER. Fills `seats`, unless null, with one for each node. */
Time calendar_find(Calendar *calendar, const Demand *demand, const Search *search, Seat *seats);
