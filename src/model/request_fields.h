/* request_fields.h - the table of a request's fields, for code that reads or writes a format.
 *
 * A new option is a Field, a member of Request and a row here. Only a new kind of value needs code.
 */
#pragma once

#include "model/request.h"

typedef enum {
    KIND_FLAG,        /* bool */
    KIND_WHOLE,       /* an integer of 32 or 64 bits, as are the next four */
    KIND_SIZE,        /* bytes */
    KIND_DURATION,    /* or NO_LIMIT */
    KIND_INSTANT,     /* Time */
    KIND_OCTAL,       /* written in base 8 */
    KIND_WORD,        /* char *: printable UTF-8 that names something */
    KIND_LABEL,       /* char *: made into UTF-8 if it is not */
    KIND_BYTES,       /* char * */
    KIND_EXPRESSION,  /* char *: in the ClassAd language */
    KIND_ATTRIBUTES,  /* char *: the text of an ad */
    KIND_COUNTERS,    /* the shape's */
    KIND_ARRAY,       /* ArrayRange */
    KIND_JOBS,        /* GArray of JobRef */
    KIND_CAUSES,      /* the states and exit codes of the RetryRules */
    KIND_SIGNAL,      /* WarningSignal */
    KIND_WORDS,       /* char ** */
    KIND_SCRIPT,      /* GBytes */
    KIND_ENVIRONMENT, /* GBytes */
    KIND_RLIMITS,     /* Rlimits * */
} FieldKind;

typedef struct {
    const char *key;
    const char *option; /* null if it is in JSON only */
    char letter;
    FieldKind kind;
    size_t offset, size; /* of its member */
    int64_t least, most; /* a number's range, or the length of a text */
    const char *placeholder, *help;
} FieldSpec;

extern const FieldSpec field_specs[FIELD_COUNT];

/* The member of `request` that holds `field`, as a `Type`. */
#define FIELD_MEMBER(Type, request, field)                                                         \
    (*(Type *)(void *)((char *)(request) + field_specs[field].offset))

/* For the five kinds of number, in bytes or milliseconds. */
int64_t field_number(const Request *request, Field field);
bool field_set_number(Request *request, Field field, int64_t number, GError **error);

/* `word` is "--cpus" or "-c". The message suggests the option that was meant. */
bool field_for_option(const char *word, Field *field, GError **error);

/* Replaces the counter of that name, or adds it. An amount of 0 stays in the list, so that it can
 * override another; admission takes it out. */
bool request_set_counter(Request *request, const char *name, int64_t amount, GError **error);

/* Replaces the attribute of that name, or adds it. `value` is read as by ads_add_attribute(). */
bool request_set_attribute(Request *request, const char *name, const char *value, GError **error);

/* Not empty, not too long, and printable UTF-8: fit to name a queue, an account and the like. */
bool word_check(const char *word, GError **error);

/* Digits with an optional sign, from `least` to `most`. */
bool whole_parse(const char *text, int64_t least, int64_t most, int64_t *number, GError **error);
