#include "model/shape.h"

#include <string.h>

static uint64_t mix(uint64_t hash, int64_t value)
{
    return (hash ^ (uint64_t)value) * UINT64_C(0x9e3779b97f4a7c15);
}

static guint text_hash(const char *text)
{
    return text ? g_str_hash(text) : 0;
}

/* Leaves out the fields that seldom tell two of a user's shapes apart. */
guint shape_hash(const Shape *shape)
{
    uint64_t hash = text_hash(shape->user) + text_hash(shape->account) + (uint64_t)shape->deadline;
    hash = mix(mix(mix(hash, shape->cpus), shape->limit), shape->mem + shape->gpu_mem);
    hash = mix(mix(hash, shape->nodes), shape->priority + (int64_t)shape->submitted_from);
    if (shape->require || shape->rank || shape->attrs)
        hash = mix(mix(hash, text_hash(shape->require) + text_hash(shape->rank)),
                   text_hash(shape->attrs));
    for (int32_t i = 0; i < shape->counter_count; i++)
        hash = mix(hash, shape->counters[i].amount);
    return (guint)(hash >> 32);
}

static inline bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool has_rare_text(const Shape *shape)
{
    return shape->account || shape->reservation || shape->require || shape->rank || shape->attrs;
}

bool shape_equal(const Shape *a, const Shape *b)
{
    if (a->cpus != b->cpus || a->mem != b->mem || a->gpus != b->gpus || a->gpu_mem != b->gpu_mem ||
        a->nodes != b->nodes || a->limit != b->limit || a->priority != b->priority ||
        a->submitted_from != b->submitted_from || a->counter_count != b->counter_count ||
        a->holds != b->holds || a->deadline != b->deadline)
        return false;
    for (int32_t i = 0; i < a->counter_count; i++)
        if (a->counters[i].amount != b->counters[i].amount ||
            !same_text(a->counters[i].name, b->counters[i].name))
            return false;
    return same_text(a->user, b->user) && same_text(a->queue, b->queue) &&
           (!(has_rare_text(a) || has_rare_text(b)) ||
            (same_text(a->account, b->account) && same_text(a->reservation, b->reservation) &&
             same_text(a->require, b->require) && same_text(a->rank, b->rank) &&
             same_text(a->attrs, b->attrs)));
}

gboolean shapes_alike(gconstpointer a, gconstpointer b)
{
    return shape_equal(a, b);
}

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_text(char **spare, const char *text)
{
    if (!text)
        return nullptr;
    char *copy = *spare;
    *spare = g_stpcpy(copy, text) + 1;
    return copy;
}

Shape *shape_copy(const Shape *shape)
{
    size_t size = sizeof(Shape) + text_size(shape->user) + text_size(shape->account) +
                  text_size(shape->queue) + text_size(shape->reservation) +
                  text_size(shape->require) + text_size(shape->rank) + text_size(shape->attrs);
    for (int32_t i = 0; i < shape->counter_count; i++)
        size += sizeof(Counter) + text_size(shape->counters[i].name);

    Shape *copy = g_malloc(size);
    Counter *counters = (Counter *)(copy + 1);
    char *spare = (char *)(counters + shape->counter_count);
    *copy = *shape;
    copy->user = copy_text(&spare, shape->user);
    copy->account = copy_text(&spare, shape->account);
    copy->queue = copy_text(&spare, shape->queue);
    copy->reservation = copy_text(&spare, shape->reservation);
    copy->require = copy_text(&spare, shape->require);
    copy->rank = copy_text(&spare, shape->rank);
    copy->attrs = copy_text(&spare, shape->attrs);
    copy->counters = counters;
    for (int32_t i = 0; i < shape->counter_count; i++)
        counters[i] =
            (Counter){copy_text(&spare, shape->counters[i].name), shape->counters[i].amount};
    return copy;
}

int64_t counter_amount(const Counter *counters, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(counters[i].name, name))
            return counters[i].amount;
    return 0;
}
