/* pbs.h - what PBS's commands share. */
#pragma once

#include "compat/tool.h"
#include "formats/foreign/job.h"

/* PBS's commands exit with its error numbers, modulo 256. */
enum {
    PBS_USAGE = 2,
    PBS_JOB_FINISHED = 35,
    PBS_UNKNOWN_JOB = 153,
    PBS_UNAUTHORIZED = 159,
    PBS_ILLEGAL_VALUE = 166,
    PBS_WRONG_STATE = 168,
    PBS_UNKNOWN_QUEUE = 170,
    PBS_OVER_LIMITS = 188,
};
