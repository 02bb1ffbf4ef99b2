#include "base/heap.h"

#include <glib.h>

void heap_clear(Heap *heap)
{
    g_free(heap->entries);
    *heap = (Heap){};
}

static void put(Heap *heap, uint32_t position, HeapEntry entry)
{
    heap->entries[position] = entry;
    entry.link->slot = position + 1;
}

static inline bool before(const Heap *heap, HeapEntry a, HeapEntry b)
{
    if (G_LIKELY(a.key != b.key))
        return a.key < b.key;
    return heap->wins_tie && heap->wins_tie(a.link, b.link);
}

/* These fill the hole at `position` with `entry`, moving it to where it belongs. */
static inline void rise(Heap *heap, uint32_t position, uint32_t top, HeapEntry entry)
{
    while (position > top && before(heap, entry, heap->entries[(position - 1) / 2])) {
        put(heap, position, heap->entries[(position - 1) / 2]);
        position = (position - 1) / 2;
    }
    put(heap, position, entry);
}

/* Most entries belong near the bottom, so the hole goes all the way down first. That halves the
 * comparisons, and leaves only ones that need no branch. */
static inline void sink(Heap *heap, uint32_t position, uint32_t top, HeapEntry entry)
{
    const HeapEntry *entries = heap->entries;
    for (uint32_t child, count = heap->count; (child = 2 * position + 1) < count;
         position = child) {
        if (child + 1 < count)
            child += before(heap, entries[child + 1], entries[child]);
        put(heap, position, entries[child]);
    }
    rise(heap, position, top, entry);
}

void heap_push(Heap *heap, HeapLink *link, int64_t key)
{
    if (heap->count == heap->room) {
        heap->room = MAX(4, 2 * heap->room);
        heap->entries = g_renew(HeapEntry, heap->entries, heap->room);
    }
    rise(heap, heap->count++, 0, (HeapEntry){key, link});
}

void heap_remove(Heap *heap, HeapLink *link)
{
    uint32_t position = link->slot - 1;
    link->slot = 0;
    if (position != --heap->count)
        sink(heap, position, 0, heap->entries[heap->count]);
}

void heap_rekey(Heap *heap, HeapLink *link, int64_t key)
{
    sink(heap, link->slot - 1, 0, (HeapEntry){key, link});
}

void heap_remove_all(Heap *heap)
{
    while (heap->count > 0)
        heap->entries[--heap->count].link->slot = 0;
}

void heap_reorder(Heap *heap)
{
    for (uint32_t position = heap->count / 2; position-- > 0;)
        sink(heap, position, position, heap->entries[position]);
}
