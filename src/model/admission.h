/* admission.h - whether a job may enter the queue at all, and with what defaults.
 *
 * The daemon and the simulator both call this before engine_submit(). It reads the settings only,
 * never the state of the queue, so the same job always gets the same answer. Its cost grows with
 * the number of kinds of node, not with the number of nodes.
 */
#pragma once

#include "model/request.h"
#include "model/settings.h"

typedef struct Admission Admission;

/* Takes its own reference. Make a new one whenever the settings are replaced. */
Admission *admission_new(Settings *settings);
void admission_free(Admission *admission); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Admission, admission_free)

/* Names the queue, runs the submit rules, fills in defaults, and refuses what is against a limit
 * or could never start. `shape->user` must be set. `groups` ends with null, or is null; it is read
 * only if a queue has an access list. Strings that it puts in `shape` last as long as `admission`.
 * After a refusal the shape may be partly changed. */
bool admit_shape(Admission *admission, Shape *shape, const char *const *groups, GError **error);

/* The same for a request, after request_set_user(). What admission changes counts as given, so
 * that it is written with the request. A refusal changes nothing. */
bool admit_request(Admission *admission, Request *request, const char *const *groups,
                   GError **error);

/* The same for a job that was admitted as `before`. No rule does again what it did then. */
bool admit_edit(Admission *admission, Request *request, const Shape *before,
                const char *const *groups, GError **error);
