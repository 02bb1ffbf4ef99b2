/* apportion.h - dividing a whole among weighted claims with floors and ceilings, as YARN does. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    double weight;
    int64_t min, max;
    int64_t share; /* the answer */
} Portion;

/* Each share is its weight times one ratio, cut to whole units and held within its bounds. The
 * ratio is the least that hands out `total`, so rounding, or large floors, can hand out more. */
void apportion(Portion *portions, size_t count, int64_t total);
