/* gpus.h - the machine's NVIDIA cards, found through NVML if its library is installed. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    char uuid[96], name[96];
    int64_t mem;
} Gpu;

/* An array of Gpu. The driver's library is loaded in a child: it is large, starts threads and can
 * hang, and the caller is going to fork. A card that does not answer is logged and left out. */
GArray *gpus_find();
