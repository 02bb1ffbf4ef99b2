/* agenda.h - what is in the calendar, job by job, for those who draw it. */
#pragma once

#include "engine/engine.h"

typedef enum { AGENDA_RUNNING, AGENDA_PROMISED, AGENDA_PLANNED } AgendaKind;

/* Pointers last until the next event. */
typedef struct {
    AgendaKind kind;
    JobRef ref;
    const Shape *shape;
    const Seat *seats; /* one for each of the shape's nodes */
    Time start;        /* TIME_NEVER if it holds a place and not a time */
    Time promised;     /* or TIME_NEVER */
} AgendaEntry;

/* An AgendaEntry for each job that has room, the waiting ones first. A promised job that is planned
 * to start sooner has two. Unref it. */
GArray *engine_agenda(const Engine *engine);
