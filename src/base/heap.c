#include "base/heap.h"

#include <glib.h>

void heap_clear(Heap *heap)
{
    g_free(heap->entries);
    *heap = (Heap){0};
}

static void put(Heap *heap, uint32_t position, HeapEntry entry)
{
    heap->entries[position] = entry;
    entry.link->slot = position + 1;
}

static inline bool before(const Heap *heap, HeapEntry a, HeapEntry b)
{
    if (a.key != b.key)
        return a.key < b.key;
    return heap->wins_tie && heap->wins_tie(a.link, b.link);
}

static void sink(Heap *heap, uint32_t position, HeapEntry entry)
{
    const HeapEntry *entries = heap->entries;
    for (uint32_t child; (child = 2 * position + 1) < heap->count; position = child) {
        child += child + 1 < heap->count && before(heap, entries[child + 1], entries[child]);
        if (!before(heap, entries[child], entry))
            break;
        put(heap, position, entries[child]);
    }
    put(heap, position, entry);
}

/* Fills the hole at `position` with `entry`, moving it up or down to where it belongs. */
static void settle(Heap *heap, uint32_t position, HeapEntry entry)
{
    while (position > 0 && before(heap, entry, heap->entries[(position - 1) / 2])) {
        put(heap, position, heap->entries[(position - 1) / 2]);
        position = (position - 1) / 2;
    }
    sink(heap, position, entry);
}

void heap_push(Heap *heap, HeapLink *link, int64_t key)
{
    if (heap->count == heap->room) {
        heap->room = MAX(4, 2 * heap->room);
        heap->entries = g_renew(HeapEntry, heap->entries, heap->room);
    }
    settle(heap, heap->count++, (HeapEntry){key, link});
}

void heap_remove(Heap *heap, HeapLink *link)
{
    uint32_t position = link->slot - 1;
    link->slot = 0;
    if (position != --heap->count)
        settle(heap, position, heap->entries[heap->count]);
}

void heap_rekey(Heap *heap, HeapLink *link, int64_t key)
{
    settle(heap, link->slot - 1, (HeapEntry){key, link});
}

void heap_remove_all(Heap *heap)
{
    while (heap->count > 0)
        heap->entries[--heap->count].link->slot = 0;
}

void heap_reorder(Heap *heap)
{
    for (uint32_t position = heap->count / 2; position-- > 0;)
        sink(heap, position, heap->entries[position]);
}
