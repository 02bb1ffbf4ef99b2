/* queue.h - the `queue` statement: how many jobs, and the items that they are made for. */
#pragma once

#include "formats/condor/macros.h"

typedef enum { QUEUE_PLAIN, QUEUE_IN, QUEUE_FROM, QUEUE_MATCHING } QueueForm;

typedef struct {
    QueueForm form;
    int64_t count;    /* of jobs for each item */
    char **variables; /* at least one */
    char *only;       /* "files", "dirs", or what matches both */
    char *slice;      /* "1::2", or empty */
    char *source;     /* what follows */
    bool is_open;     /* it began a list that later lines go on with */
    GPtrArray *items;
} Queue;

void queue_clear(Queue *queue);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Queue, queue_clear)

/* `text` is what follows the word `queue`. */
bool queue_parse(Queue *queue, Macros *macros, const char *text, GError **error);

/* Adds the items of one line of a list. */
bool queue_add_line(Queue *queue, const char *line, GError **error);

/* Whether the slice has the item. */
bool queue_selects(const Queue *queue, int64_t index);

/* Gives the variables the fields of an item, or with a null `item` takes them away. */
void queue_set_variables(const Queue *queue, Macros *macros, const char *item, const char *place);
