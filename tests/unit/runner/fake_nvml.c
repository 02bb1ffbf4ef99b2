/* NVML for a machine with three cards, of which the second has fallen off the bus. */
#include <stdio.h>

typedef struct {
    const char *uuid, *name;
    unsigned long long gigabytes;
} Card;

static const Card cards[] = {{"GPU-aaaa", "Fake Large", 80}, {}, {"GPU-cccc", "Fake Small", 8}};

enum { SUCCESS = 0, GPU_IS_LOST = 15 };

int nvmlInit_v2()
{
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = sizeof cards / sizeof *cards;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Card **card)
{
    *card = &cards[index];
    return cards[index].uuid ? SUCCESS : GPU_IS_LOST;
}

int nvmlDeviceGetUUID(const Card *card, char *text, unsigned size)
{
    snprintf(text, size, "%s", card->uuid);
    return SUCCESS;
}

int nvmlDeviceGetName(const Card *card, char *text, unsigned size)
{
    snprintf(text, size, "%s", card->name);
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const Card *card, unsigned long long total_free_used[3])
{
    total_free_used[0] = card->gigabytes << 30;
    total_free_used[1] = total_free_used[2] = total_free_used[0] / 2;
    return SUCCESS;
}
