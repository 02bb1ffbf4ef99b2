/* waits.h - how long each cause has held each job, kept only if engine_keep_waits() asks.
 *
 * Equal jobs wait for the same thing, so each class has a meter that runs for its present cause,
 * and a job notes only the readings at which it began and ceased to follow one.
 */
#pragma once

#include "engine/state.h"

/* Before the clock moves on to `until`: finds the cause for which each meter will have run. */
void waits_judge(Engine *engine, Time until);

/* After a waiting job's state or class has changed. */
void waits_follow(Engine *engine, Job *job);

/* Before it leaves its class. */
void waits_leave(const Engine *engine, Job *job);

void waits_note_start(const Engine *engine, const Booking *booking);

/* The pass has taken the start back, so the same wait goes on. */
void waits_retract_start(const Engine *engine, Job *job);
