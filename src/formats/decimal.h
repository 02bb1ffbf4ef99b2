/* decimal.h - integers as text, for tables with millions of them: printf() costs more a number
 * than the engine does a job. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { DECIMAL_SIZE = 21 }; /* any int64_t, and a terminator */

/* Returns the end of what it wrote, which it does not terminate. */
static inline char *decimal_write(char *out, int64_t number)
{
    char text[DECIMAL_SIZE], *end = text + sizeof text, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--start = '-';
    return mempcpy(out, start, (size_t)(end - start));
}
