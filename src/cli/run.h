/* run.h - a job that behaves like a command in the foreground. */
#pragma once

#include "model/request.h"

/* Submits the job, copies its output to ours, and returns the status to exit with. */
int run_in_foreground(Request *request, GError **error);
