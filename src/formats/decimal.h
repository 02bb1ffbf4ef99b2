/* decimal.h - integers as text, for tables with millions of them: printf() costs as much for a
 * row's numbers as the engine does for its job. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { DECIMAL_SIZE = 21 }; /* any int64_t, and a terminator */

/* Returns the end of what it wrote, which it does not terminate. */
static inline char *decimal_write(char *out, int64_t number)
{
#define TENS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
    static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
        TENS("6") TENS("7") TENS("8") TENS("9");
#undef TENS
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    if (number < 0)
        *out++ = '-';
    char *end = out;
    uint64_t head = rest;
    for (; head >= 10000; head /= 10000)
        end += 4;
    end += 1 + (head >= 10) + (head >= 100) + (head >= 1000);
    for (char *at = end; rest >= 100; rest /= 100)
        memcpy(at -= 2, &pairs[rest % 100 * 2], 2);
    if (rest >= 10)
        *out++ = pairs[rest * 2];
    *out = pairs[rest * 2 + 1];
    return end;
}
