/* input.h - all that an engine is told and all that it answers, as data for a witness.
 *
 * The engine is deterministic, so a second one that is told the same must answer the same.
 */
#pragma once

#include "engine/restore.h"

/* One for each function of engine.h and restore.h that changes the engine. */
typedef enum {
    INPUT_NEW,
    INPUT_ADVANCE,
    INPUT_SUBMIT,
    INPUT_WITHDRAW,
    INPUT_END,
    INPUT_REQUEUE,
    INPUT_PROGRESS,
    INPUT_CANCEL,
    INPUT_HOLD,
    INPUT_RELEASE,
    INPUT_EDIT,
    INPUT_RERUN_ELEMENT,
    INPUT_CONFIGURE,
    INPUT_DRAIN,
    INPUT_RESUME,
    INPUT_RESERVE,
    INPUT_UNRESERVE,
    INPUT_REPORT_REBOOKINGS,
    INPUT_RESTORE_ELEMENT,
    INPUT_RESTORE_RUNNING,
    INPUT_RESTORE_PROMISE,
    INPUT_RESTORE_USAGE,
    INPUT_RESTORE_RUN_TIME,
    INPUT_PASS,   /* told afterwards: `time` is the wake, `number` the actions that wait */
    INPUT_ACTION, /* one has been taken */
    INPUT_KIND_COUNT,
} InputKind;

/* The function's arguments. Nothing in it outlasts the call to the witness. */
typedef struct {
    InputKind kind;
    JobRef ref;
    Time time;      /* now, not_before, as_of or a run time */
    JobState state; /* or outcome */
    int64_t number; /* an exit code, a node, or retries used */
    double amount;  /* a fraction, or usage */
    bool force;
    const char *name;
    const Shape *shape;
    Settings *settings;
    const Submission *submission;
    const Reservation *reservation;
    const Running *running;
    const Promise *promise;
    const Action *action;
} Input;

typedef void Witness(void *data, const Engine *engine, const Input *input);

/* For an engine that has been told nothing yet. Its copies have no witness. */
void engine_set_witness(Engine *engine, Witness *witness, void *data);
