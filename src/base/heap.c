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

/* Fills the hole at `position` with `entry`, moving it up or down to where it belongs. */
static void settle(Heap *heap, uint32_t position, HeapEntry entry)
{
    const HeapEntry *entries = heap->entries;
    while (position > 0 && entry.key < entries[(position - 1) / 2].key) {
        put(heap, position, entries[(position - 1) / 2]);
        position = (position - 1) / 2;
    }
    for (uint32_t child; (child = 2 * position + 1) < heap->count; position = child) {
        child += child + 1 < heap->count && entries[child + 1].key < entries[child].key;
        if (entries[child].key >= entry.key)
            break;
        put(heap, position, entries[child]);
    }
    put(heap, position, entry);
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
