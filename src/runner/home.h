/* home.h - what a runner holds on the machine: its folder, its locks and its cgroups.
 *
 * The file `lock` has two. The first byte is the runner's alone, and says that there is one. The
 * second is shared with its keepers, so a successor that gets it knows that they have all killed
 * their attempts and gone. The file's text says what else a successor may have to clear away.
 */
#pragma once

#include "runner/cgroup.h"

typedef struct {
    char *folder; /* the runner's own, below the instance's */
    char *socket;
    int lock;
    char *incarnation;
    char *tag; /* a variable that marks the processes of this incarnation's jobs */
    CgroupTree cgroups;
} Home;

/* Fails with ROTA_ERROR_REFUSED if the instance has a runner. The lock does not pass to a fork. */
Home *home_open(const char *instance, GError **error);

/* Ends and removes whatever an earlier runner has left, however long that takes, then moves in. */
bool home_take_over(Home *home, CgroupChoice cgroups, GError **error);

/* Says that nothing runs and nothing is untold, so that the next runner goes on as this one. */
void home_mark_clean(Home *home);

void home_free(Home *home); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Home, home_free)

bool home_is_deleted(const Home *home);

char *home_script_path(const Home *home, AttemptId attempt);
bool home_write_file(const char *path, Bytes bytes, uid_t owner, GError **error);
