/* studies.h - work on snapshots of the engine, off the loop and within bounds.
 *
 * Each desk does one study at a time, and takes its snapshot only then. So a long study holds up
 * only its own kind, and no number of callers can take more threads or memory than three do.
 */
#pragma once

#include "server/call.h"
#include "sim/future.h"

/* Above so many jobs, a snapshot is too dear to take for every question. */
enum { SHORT_QUEUE_MAX = 5000 };

typedef enum { DESK_FORECAST, DESK_ADVICE, DESK_WHATIF, DESK_COUNT } Desk;

/* The first member of whatever a study needs. */
typedef struct Study Study;
struct Study {
    Server *server;
    Call *call;                 /* that waits for it, or null */
    void (*work)(Study *study); /* on another thread, where it may touch nothing of the server's */
    void (*done)(Study *study); /* on the loop; it frees the study */
    Engine *snapshot;           /* taken just before `work`, unless it is given; freed after it */
    uint64_t passes;            /* that the engine had made by then */
    bool is_hurried;            /* the daemon is stopping */
    Desk desk;
};

Studies *studies_new();
void studies_free(Studies *studies); /* once the background is idle */

/* False, and nothing is done, if too many are waiting, or too many of the caller's. */
bool studies_begin(Desk desk, Study *study, GError **error);

/* An allowance of a thread's cpu time, which runs from when it is first asked. */
typedef struct {
    Duration most;
    int64_t ends; /* in microseconds */
} CpuBudget;

Allowance study_allowance(const Study *study, CpuBudget *budget, Duration most);
