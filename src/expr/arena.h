/* arena.h - memory that is handed out piece by piece and freed all at once.
 *
 * A zeroed Arena is empty and ready. Pieces are aligned to 8 bytes, and never move.
 */
#pragma once

#include <stddef.h>

typedef struct {
    struct ArenaBlock *newest;
    size_t used; /* bytes handed out */
} Arena;

void *arena_take(Arena *arena, size_t size); /* zeroed */
char *arena_copy_text(Arena *arena, const char *text, size_t length);

/* Both end the life of every piece. Rewinding keeps one block to be used again. */
void arena_rewind(Arena *arena);
void arena_clear(Arena *arena);
