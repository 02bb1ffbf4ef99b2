#include "expr/arena.h"

#include <glib.h>
#include <string.h>

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 512, LARGEST_BLOCK = 16 * 1024 };

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    size_t size, used;
    char bytes[];
} ArenaBlock;

void *arena_take(Arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    ArenaBlock *block = arena->newest;
    if (!block || size > block->size - block->used) {
        size_t usual = CLAMP(arena->used, SMALLEST_BLOCK, LARGEST_BLOCK);
        size_t room = MAX(size, usual);
        block = g_malloc(sizeof *block + room);
        *block = (ArenaBlock){.older = arena->newest, .size = room};
        arena->newest = block;
    }
    void *piece = block->bytes + block->used;
    block->used += size;
    arena->used += size;
    return memset(piece, 0, size);
}

char *arena_copy_text(Arena *arena, const char *text, size_t length)
{
    return memcpy(arena_take(arena, length + 1), text, length);
}

static void free_blocks(ArenaBlock *block)
{
    while (block) {
        ArenaBlock *older = block->older;
        g_free(block);
        block = older;
    }
}

void arena_rewind(Arena *arena)
{
    if (arena->used == 0)
        return;
    free_blocks(g_steal_pointer(&arena->newest->older));
    arena->newest->used = arena->used = 0;
}

void arena_clear(Arena *arena)
{
    free_blocks(arena->newest);
    *arena = (Arena){};
}
