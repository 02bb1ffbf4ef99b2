#include "engine/share/apportion.h"

#include <glib.h>

/* Sets the shares for one ratio, and returns their sum. */
static double hand_out(Portion *portions, size_t count, double ratio, int64_t total)
{
    double sum = 0;
    for (Portion *it = portions; it < portions + count; it++) {
        double most = (double)MIN(it->max, total);
        it->share = it->max > 0 ? MAX((int64_t)MIN(it->weight * ratio, most), it->min) : 0;
        sum += (double)it->share;
    }
    return sum;
}

void apportion(Portion *portions, size_t count, int64_t total)
{
    double wanted = MIN((double)total, hand_out(portions, count, 1e100, total));
    double low = 0, high = 1;
    while (hand_out(portions, count, high, total) < wanted)
        high *= 2;
    for (int step = 0; step < 64; step++) {
        double middle = (low + high) / 2;
        *(hand_out(portions, count, middle, total) < wanted ? &low : &high) = middle;
    }
    hand_out(portions, count, high, total);
}
