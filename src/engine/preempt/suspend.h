/* suspend.h - victims that are frozen where they are.
 *
 * A suspended job stays among the running. It keeps its memory, GPUs and quota throughout, and its
 * cpus are booked again from the time at which it `resumes`. Like a promise, that only moves
 * earlier. While none is booked, `resumes` is the booking's end.
 */
#pragma once

#include "engine/state.h"

/* False if what the job keeps until its new end is needed by a promise. It is booked anyway. */
bool suspend_book_resumption(Engine *engine, Booking *booking);

void suspend_begin(Engine *engine, Booking *booking);

/* Moves resumptions earlier if room was freed, and resumes the jobs that are due. */
void suspend_resume_due(Engine *engine);
Time suspend_next_resumption(const Engine *engine);

/* Books the resumptions that are missing, or whose cpus an overdue job still has. False if
 * promises must make way for them. */
bool suspend_repair(Engine *engine);
