#include "engine/reasons/inquiry.h"

#include "engine/job.h"

#include <inttypes.h>
#include <string.h>

enum { BLOCKERS_MAX = 100 };

void inquiry_say(Inquiry *inquiry, CauseCode code, const char *format, ...)
{
    if (!inquiry_note(inquiry, code))
        return;
    va_list arguments;
    va_start(arguments, format);
    Cause cause = {code, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(inquiry->out->causes, cause);
}

ShortText inquiry_distance(const Inquiry *inquiry, Time at)
{
    Duration ahead = MAX(at - inquiry->engine->now, 0);
    return duration_text((ahead + SECOND - 1) / SECOND * SECOND);
}

bool inquiry_shares_node(const Inquiry *inquiry, const Job *other, const Seat *seats)
{
    if (other->class->lane->calendar != inquiry->class->lane->calendar)
        return false;
    for (int32_t i = 0; i < other->class->demand.nodes; i++)
        if (seats[i].node < inquiry->engine->settings->nodes->len &&
            inquiry->is_seated[seats[i].node])
            return true;
    return false;
}

void culprits_add(Culprits *culprits, JobRef ref)
{
    if (culprits->count++ < NAMED_MAX)
        culprits->named[culprits->count - 1] = ref;
}

void inquiry_blame(const Inquiry *inquiry, Culprits *culprits, JobRef ref)
{
    culprits_add(culprits, ref);
    GArray *blockers = inquiry->out ? inquiry->out->blockers : nullptr;
    if (!blockers || blockers->len == BLOCKERS_MAX)
        return;
    for (guint i = 0; i < blockers->len; i++)
        if (g_array_index(blockers, JobRef, i).id == ref.id &&
            g_array_index(blockers, JobRef, i).index == ref.index)
            return;
    g_array_append_val(blockers, ref);
}

static gint by_end(gconstpointer a, gconstpointer b)
{
    const Booking *one = *(Booking *const *)a, *other = *(Booking *const *)b;
    if (one->end != other->end)
        return one->end < other->end ? -1 : 1;
    return one->job->place < other->job->place ? -1 : 1;
}

GPtrArray *inquiry_running(const Inquiry *inquiry, BookingTest *is_to_blame, const void *data)
{
    const Heap *running = &inquiry->engine->running;
    GPtrArray *found = g_ptr_array_new();
    for (uint32_t i = 0; i < running->count; i++) {
        Booking *booking = HEAP_ITEM(running->entries[i].link, Booking, link);
        if (is_to_blame(inquiry, booking, data))
            g_ptr_array_add(found, booking);
    }
    g_ptr_array_sort(found, by_end);
    return found;
}

Culprits inquiry_blame_all(const Inquiry *inquiry, const GPtrArray *bookings)
{
    Culprits culprits = {};
    for (guint i = 0; i < bookings->len; i++)
        inquiry_blame(inquiry, &culprits, job_ref(((const Booking *)bookings->pdata[i])->job));
    return culprits;
}

Phrase culprits_text(const Culprits *culprits)
{
    Phrase phrase;
    g_strlcpy(phrase.text, culprits_verb(culprits, "job ", "jobs "), sizeof phrase.text);
    for (int64_t i = 0; i < MIN(culprits->count, NAMED_MAX); i++) {
        if (i > 0)
            g_strlcat(phrase.text, i + 1 == culprits->count ? " and " : ", ", sizeof phrase.text);
        g_strlcat(phrase.text, job_ref_text(culprits->named[i]).text, sizeof phrase.text);
    }
    size_t used = strlen(phrase.text);
    if (culprits->count > NAMED_MAX)
        g_snprintf(phrase.text + used, sizeof phrase.text - used, " and %" PRId64 " more",
                   culprits->count - NAMED_MAX);
    return phrase;
}

bool class_claims(const Class *class, const Timeline *line)
{
    for (int32_t i = 0; i < class->demand.claim_count; i++)
        if (class->demand.claims[i].line == line)
            return true;
    return false;
}
