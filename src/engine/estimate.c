#include "engine/estimate.h"

#include "engine/array.h"
#include "engine/booking.h"
#include "engine/job.h"

void estimate_note_end(const Engine *engine, const Booking *element, bool succeeded)
{
    TrackRecord *record = &element->job->array->record;
    double run_time = (double)booking_run_time(engine, element);
    record->time_run += run_time;
    record->time_succeeded += succeeded ? run_time : 0;
    record->succeeded += succeeded;
    record->just_ended = 1 + (record->ended_after == engine->passes ? record->just_ended : 0);
    record->ended_after = engine->passes;
}

static double limit_or_zero(const Shape *shape)
{
    return shape->limit == NO_LIMIT ? 0 : (double)shape->limit;
}

/* A running job's whole run time: by its progress, or else the usual one; 0 if neither is known. */
static double whole_run_time(const Engine *engine, const Booking *booking, double usual)
{
    double guess = booking->projected > 0 ? (double)booking->projected : usual;
    guess = MIN(guess, (double)booking->job->class->shape->limit);
    return guess > 0 ? MAX(guess, (double)booking_run_time(engine, booking)) : 0;
}

/* The mean over the elements that succeeded and those running. The running ones count, at no less
 * than their age, so that quick elements at the front cannot flatter the rest. */
static double mean_run_time(const Engine *engine, const Array *array, double usual)
{
    double sum = array->record.time_succeeded, count = array->record.succeeded;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, array->apart);
    for (gpointer value; g_hash_table_iter_next(&iterator, nullptr, &value);) {
        const Job *element = value;
        double whole =
            element->state == JOB_RUNNING ? whole_run_time(engine, element->booking, usual) : 0;
        sum += whole;
        count += whole > 0;
    }
    return count > 0 ? MAX(sum / count, 1) : limit_or_zero(array->whole->class->shape);
}

static Outlook array_outlook(const Engine *engine, const Array *array, int32_t *running)
{
    const TrackRecord *record = &array->record;
    double usual = record->succeeded > 0 ? record->time_succeeded / record->succeeded : 0;
    double mean = mean_run_time(engine, array, usual);
    Outlook outlook = {.time_run = record->time_run};
    int32_t waiting = array->together;
    *running = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, array->apart);
    for (gpointer value; g_hash_table_iter_next(&iterator, nullptr, &value);) {
        const Job *element = value;
        waiting += element->state != JOB_RUNNING;
        if (element->state != JOB_RUNNING)
            continue;
        double age = (double)booking_run_time(engine, element->booking);
        double left =
            MAX(whole_run_time(engine, element->booking, usual > 0 ? usual : mean) - age, 0);
        outlook.time_run += age;
        outlook.time_left += left;
        outlook.longest_left = MAX(outlook.longest_left, left);
        ++*running;
    }
    outlook.time_left += waiting * mean;
    outlook.longest_left = MAX(outlook.longest_left, waiting > 0 ? mean : 0);
    return outlook;
}

Outlook estimate_for_pass(const Engine *engine, const Job *job)
{
    const Shape *shape = job->class->shape;
    if (!job->array)
        return (Outlook){.time_left = limit_or_zero(shape), .longest_left = limit_or_zero(shape)};
    TrackRecord *record = &job->array->record;
    if (record->seen_in != engine->passes + 1) {
        int32_t running;
        record->outlook = array_outlook(engine, job->array, &running);
        /* Or an array whose elements all end at one instant would seem to hold nothing. */
        running += record->ended_after + 1 == engine->passes ? record->just_ended : 0;
        record->outlook.held = (double)shape->holds + (double)shape->mem * shape->nodes * running;
        record->seen_in = engine->passes + 1;
    }
    return record->outlook;
}

static Duration span_of(const Outlook *outlook, double at_once)
{
    return (Duration)MIN(MAX(outlook->longest_left, outlook->time_left / at_once),
                         (double)TIME_MAX);
}

Duration estimate_least_span(const Engine *engine, const Job *job)
{
    Outlook outlook = estimate_for_pass(engine, job);
    int64_t at_once = MAX(engine->site.cpus / job->class->width, 1);
    if (job->array && job->array->range.max_running != 0)
        at_once = MIN(at_once, MAX(job->array->range.max_running, 1));
    return span_of(&outlook, (double)at_once);
}

Time estimate_end(const Engine *engine, const Job *job)
{
    if (job_is_whole_array(job)) {
        int32_t running;
        Outlook outlook = array_outlook(engine, job->array, &running);
        return running > 0 && outlook.time_left > 0 ? engine->now + span_of(&outlook, running)
                                                    : TIME_NEVER;
    }
    if (job->state != JOB_RUNNING || job->booking->resumes >= TIME_FAR)
        return TIME_NEVER;
    const TrackRecord *record = job->array ? &job->array->record : nullptr;
    double usual = record && record->succeeded > 0 ? record->time_succeeded / record->succeeded
                                                   : limit_or_zero(job->class->shape);
    double whole = whole_run_time(engine, job->booking, usual);
    Time from = MAX(engine->now, job->booking->resumes);
    return whole > 0 ? from + (Duration)whole - booking_run_time(engine, job->booking) : TIME_NEVER;
}
