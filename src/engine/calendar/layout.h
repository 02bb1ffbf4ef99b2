/* layout.h - the inside of a Calendar, shared by the code that changes it and the search. */
#pragma once

#include "engine/calendar/calendar.h"

/* Neighbours that a search need not tell apart, and has not ruled out. */
typedef struct {
    Time ready; /* the earliest start there that it knows of */
    uint32_t node, position, count;
} Candidate;

/* So many nodes, or cards, are ready at this time. */
typedef struct {
    Time ready;
    int64_t count;
} Ready;

enum { BLOCK = 64 }; /* nodes */

struct Calendar {
    const NodeSpec *nodes;
    const bool *closed;
    uint32_t node_count;
    GPtrArray *resource_names;

    Timeline *lines;      /* for each node its resources, then its cards */
    uint32_t *first_line; /* of each node, and one past the last */

    bool overdrawn; /* some node may be */
    Timeline total_cpus, total_cards;

    /* No more cpus than this are free now on each node, and on any in each block. Giving room back
     * raises these, and a search that finds less lowers them. A reservation's room comes by itself,
     * so its calendar cannot know. */
    bool knows_spare;
    int64_t *spare, *block_spare;

    /* Whether a node is known to be like the one before it, with the same timelines from now on.
     * Wide jobs make long runs of twins, and a search looks only at the first of each. */
    bool *is_twin; /* and a false after the last */

    /* For the running search. */
    bool *is_own; /* the booking that is being moved has a seat here */
    uint64_t *own_cards;
    Candidate *candidates;
    Ready *tallies;
};

static inline bool totals_help(const Calendar *calendar)
{
    return calendar->node_count != 1 && !calendar->overdrawn;
}

static inline Timeline *node_line(const Calendar *calendar, uint32_t node, int32_t resource)
{
    return &calendar->lines[calendar->first_line[node] + (uint32_t)resource];
}

static inline Timeline *card_line(const Calendar *calendar, uint32_t node, int32_t card)
{
    return node_line(calendar, node, (int32_t)calendar->resource_names->len + card);
}

/* What a job takes of each of its cards; a card of unknown memory is one unit. */
static inline int64_t card_amount(const NodeSpec *node, int64_t gpu_mem)
{
    return gpu_mem > 0 ? gpu_mem : MAX(node->gpu_mem, 1);
}

/* Shared cards are left out of the total, which therefore never understates. */
static inline int64_t whole_cards(const Demand *demand)
{
    return demand->gpu_mem > 0 ? 0 : (int64_t)demand->gpus * demand->nodes;
}
