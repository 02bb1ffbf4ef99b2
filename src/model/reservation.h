/* reservation.h - room set aside for a stretch of time: for some users, or for maintenance. */
#pragma once

#include "base/units.h"

typedef struct {
    char *name;
    Time start, end;
    char **nodes; /* by name; null for all */
    char **users; /* who may run in it, with `--reservation`; null makes it a maintenance window */
    /* On each node. If all three are 0, it takes the nodes whole. */
    int64_t cpus, mem;
    int32_t gpus;
} Reservation;

Reservation *reservation_copy(const Reservation *reservation);
void reservation_free(Reservation *reservation); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reservation, reservation_free)
