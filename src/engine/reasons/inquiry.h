/* inquiry.h - one question about one job, and the words that its answers share.
 *
 * Answers are read from the calendar and the lines that the last pass left. They change neither.
 */
#pragma once

#include "engine/state.h"

typedef struct {
    Engine *engine;
    const Job *job;
    const Class *class;
    int32_t position; /* if it is an element that is together with its array, which is `job` */
    Explanation *out; /* null when only the first cause is wanted */
    CauseCode first;  /* CAUSE_COUNT until there is one */

    /* Only with `out`: its booking, or else the earliest room that it could be given. */
    Time start;
    bool *is_seated; /* for each node; every one that suits it if there is no such room */
} Inquiry;

/* Counts a cause, and says whether it is to be put in words too. */
static inline bool inquiry_note(Inquiry *inquiry, CauseCode code)
{
    if (inquiry->first == CAUSE_COUNT)
        inquiry->first = code;
    return inquiry->out != nullptr;
}

void inquiry_say(Inquiry *inquiry, CauseCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* From now, in whole seconds. */
ShortText inquiry_distance(const Inquiry *inquiry, Time at);

/* Whether the booking of `other`, on `seats`, is on a node that the job waits for. */
bool inquiry_shares_node(const Inquiry *inquiry, const Job *other, const Seat *seats);

/* Jobs that one cause names. */
enum { NAMED_MAX = 5 };
typedef struct {
    int64_t count;
    JobRef named[NAMED_MAX];
} Culprits;

void culprits_add(Culprits *culprits, JobRef ref);

/* The same, and lists it among the jobs in the way. */
void inquiry_blame(const Inquiry *inquiry, Culprits *culprits, JobRef ref);

/* The running jobs for which `is_to_blame` holds, those that end first at the front. Unref it. */
typedef bool BookingTest(const Inquiry *inquiry, const Booking *booking, const void *data);
GPtrArray *inquiry_running(const Inquiry *inquiry, BookingTest *is_to_blame, const void *data);
Culprits inquiry_blame_all(const Inquiry *inquiry, const GPtrArray *bookings);

typedef struct {
    char text[NAMED_MAX * 48];
} Phrase;

/* "job 7", "jobs 7 and 9", "jobs 1, 2, 3, 4, 5 and 20 more". */
Phrase culprits_text(const Culprits *culprits);

static inline const char *culprits_verb(const Culprits *culprits, const char *one, const char *many)
{
    return culprits->count == 1 ? one : many;
}

bool class_claims(const Class *class, const Timeline *line);

/* quotas.c */
void explain_quotas(Inquiry *inquiry);

/* room.c */
bool inquiry_node_has_room(const Inquiry *inquiry, uint32_t node);
void explain_resources(Inquiry *inquiry);
void explain_drains(Inquiry *inquiry, bool only_if_decisive);
void explain_reservations(Inquiry *inquiry, bool under_way);

/* turn.c */
void explain_bookings(Inquiry *inquiry);
void explain_order(Inquiry *inquiry);

/* standing.c: fills in the explanation's standing, and returns the jobs that rank higher. */
Culprits explain_standing(Inquiry *inquiry);
const char *order_basis(const Policy *policy); /* "fair share", "the formula" */

/* smaller.c */
void explain_smaller_requests(const Inquiry *inquiry);
