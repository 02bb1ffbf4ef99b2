/* heap.h - a min-heap on integer keys whose items can be removed from the middle.
 *
 * An item embeds a HeapLink for each heap that it can be in. Keys lie in the heap's own array, so
 * sifting compares without touching items. A zeroed Heap is empty; a zeroed HeapLink is in none.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t slot; /* position + 1 */
} HeapLink;

typedef struct {
    int64_t key;
    HeapLink *link;
} HeapEntry;

typedef struct {
    HeapEntry *entries;
    uint32_t count, room;
    bool (*wins_tie)(const HeapLink *a, const HeapLink *b); /* may be null */
} Heap;

/* The `Type` whose `member` is `link`. */
#define HEAP_ITEM(link, Type, member) ((Type *)(void *)((char *)(link) - offsetof(Type, member)))

void heap_clear(Heap *heap);
void heap_push(Heap *heap, HeapLink *link, int64_t key);
void heap_remove(Heap *heap, HeapLink *link);
void heap_rekey(Heap *heap, HeapLink *link, int64_t key);
void heap_remove_all(Heap *heap);

/* Restores the order after keys have been changed in `entries`. */
void heap_reorder(Heap *heap);

static inline bool heap_holds(const HeapLink *link)
{
    return link->slot != 0;
}

/* INT64_MAX when the heap is empty. */
static inline int64_t heap_least_key(const Heap *heap)
{
    return heap->count > 0 ? heap->entries[0].key : INT64_MAX;
}

static inline HeapLink *heap_least(const Heap *heap)
{
    return heap->entries[0].link;
}
