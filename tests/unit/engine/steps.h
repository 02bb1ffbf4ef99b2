/* steps.h - what people do to a scenario, and what they then see. Times are in seconds.
 *
 * A step that an administrator may be refused returns the refusal, or null; it lasts until the
 * next one. The others must succeed.
 */
#pragma once

#include "scenario.h"

/* The start of a scenario's settings. */
#define ONE_NODE(cpus) "nodes: [{name: n1, cpus: " #cpus "}]\n"
#define NODES(count, cpus) "nodes: [{name: n, count: " #count ", cpus: " #cpus "}]\n"

#define GIB(count) ((int64_t)(count) << 30)
#define NAMES(...) ((char *[]){__VA_ARGS__, nullptr})
#define HOURS(count) ((int)((count) * HOUR / SECOND))
#define DAYS(count) ((int)((count) * DAY / SECOND))

/* Registers test_NAME() as /TOPIC/NAME. */
#define ADD_TEST(topic, name) g_test_add_func("/" topic "/" #name, test_##name)

void submit_many(Scenario *s, int count, Ask ask);

/* A job like `ask` arrives now and then every `gap` seconds, until just before `until`. */
void submit_stream(Scenario *s, Ask ask, int gap, int until);

void cancel(Scenario *s, JobRef ref);
void hold(Scenario *s, JobRef ref);
void release(Scenario *s, JobRef ref);
void resume(Scenario *s, uint32_t node);
void unreserve(Scenario *s, const char *name);
void give_usage(Scenario *s, const char *name, double usage);

/* The clock moves on with no pass, as it does while the daemon is down. */
void stay_down_until(Scenario *s, int seconds);

const char *refusal_of(Scenario *s, Ask ask);
const char *edit(Scenario *s, JobId id, Ask ask, bool force);
const char *drain(Scenario *s, uint32_t node, bool force);
const char *reserve(Scenario *s, Reservation reservation, bool force);

JobStatus status_of(const Scenario *s, JobRef ref);
int running_for(const Scenario *s, const char *user); /* jobs and elements, but not suspended */
const char *node_of(const Scenario *s, JobId id);     /* the first of its latest attempt */
bool has_promise(const Scenario *s, JobId id);
int planned_at(const Scenario *s, JobId id); /* NOT_YET if it has no booking with a time */
int limit_to_start_now(Scenario *s, JobId id);
ShareStatus share_of(Scenario *s, const char *name);

/* Lists such as "1 3.7 2". The order is that of each job's latest start. */
const char *start_order(const Scenario *s);
const char *blockers_of(Scenario *s, JobId id);

#define assert_started(s, id, seconds) g_assert_cmpint(started_at(s, id), ==, seconds)
#define assert_promised(s, id, seconds) g_assert_cmpint(promised_at(s, id), ==, seconds)
#define assert_planned(s, id, seconds) g_assert_cmpint(planned_at(s, id), ==, seconds)
#define assert_node(s, id, name) g_assert_cmpstr(node_of(s, id), ==, name)
#define assert_running(s, user, count) g_assert_cmpint(running_for(s, user), ==, count)
#define assert_order(s, order) g_assert_cmpstr(start_order(s), ==, order)
#define assert_state(s, ref, state)                                                                \
    g_assert_cmpstr(job_state_name(state_of(s, ref)), ==, job_state_name(state))
#define assert_accepted(refusal) g_assert_cmpstr(refusal, ==, nullptr)
void assert_refused(const char *refusal, const char *words);
