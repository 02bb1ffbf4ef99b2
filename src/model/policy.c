#include "model/policy.h"

#include "base/text.h"

/* The first is the default. */
const Preset presets[] = {
    {{.preset = "balanced",
      .order = ORDER_QUICK,
      .backfill_depth = 1,
      .promises = true,
      .max_starve = NO_LIMIT},
     "short jobs first, fairness between users, and promises"},
    {{.preset = "fcfs", .when_blocked = BLOCKED_STOP, .promises = true, .max_starve = NO_LIMIT},
     "exact submit order; nothing passes"},
    {{.preset = "firstfit", .promises = true, .max_starve = NO_LIMIT},
     "submit order, skipping what does not fit; wide jobs can starve"},
    {{.preset = "easy", .backfill_depth = 1, .promises = true, .max_starve = NO_LIMIT},
     "submit order; backfill around one promise"},
    {{.preset = "conservative",
      .backfill_depth = DEPTH_ALL,
      .promises = true,
      .max_starve = NO_LIMIT},
     "submit order; backfill around a promise for every job"},
    {{.preset = "fairshare",
      .share = SHARE_FAIR,
      .backfill_depth = 1,
      .promises = true,
      .max_starve = DAY},
     "most deserving first; backfill around promises"},
    {{.preset = "matchmaker",
      .share = SHARE_PIE,
      .promises = true,
      .max_starve = NO_LIMIT,
      .preempt_for = PREEMPT_RANK | PREEMPT_PRIORITY},
     "HTCondor's negotiation, with preemption by node rank and user priority"},
    {{.preset = "fifo", .backfill_depth = 1, .promises = true, .max_starve = NO_LIMIT},
     "YARN's name for easy, inside one queue of a tree"},
    {{.preset = "fair",
      .share = SHARE_MEMORY,
      .backfill_depth = 1,
      .promises = true,
      .max_starve = DAY},
     "queues by weight, then the user who holds least memory"},
    {{.preset = "drf",
      .share = SHARE_DOMINANT,
      .backfill_depth = 1,
      .promises = true,
      .max_starve = DAY},
     "queues by weight, then the user who holds least of their dominant resource"},
    {{.preset = "endtime",
      .share = SHARE_DOMINANT,
      .order = ORDER_ENDTIME,
      .backfill_depth = 1,
      .promises = true,
      .max_starve = 4 * HOUR},
     "drf, but first the arrays that hold most memory for their remaining work"},
    {{.preset = "deadline",
      .share = SHARE_DOMINANT,
      .order = ORDER_DEADLINE,
      .backfill_depth = 1,
      .promises = false, /* one would let whoever came first pass an earlier deadline */
      .max_starve = DAY},
     "drf, but first the earliest deadline that can be met"},
};
const size_t preset_count = G_N_ELEMENTS(presets);

const Policy *policy_default()
{
    return &presets[0].policy;
}

const Policy *policy_find(const char *preset, GError **error)
{
    const char *names[G_N_ELEMENTS(presets) + 1] = {nullptr};
    for (size_t i = 0; i < preset_count; i++) {
        names[i] = presets[i].policy.preset;
        if (g_ascii_strcasecmp(names[i], preset) == 0)
            return &presets[i].policy;
    }
    fail_unknown(error, "policy", preset, names);
    return nullptr;
}
