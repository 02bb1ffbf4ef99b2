/* end_command.h - the commands of `--on-end`. Each runs at most once, and only a few at a time. */
#pragma once

#include "runner/message.h"
#include "server/state.h"

/* For a job that has just ended, and is open for editing. */
void end_command_queue(Server *server, Record *job);

void end_commands_start(Server *server);

/* One that was never launched is due again. */
void end_command_done(Server *server, JobId id, AttemptId attempt, bool was_launched);

void end_commands_recover(Server *server);
