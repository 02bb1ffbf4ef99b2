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
};
const size_t preset_count = G_N_ELEMENTS(presets);

const Policy *policy_default(void)
{
    return &presets[0].policy;
}

const Policy *policy_find(const char *preset, GError **error)
{
    const char *names[G_N_ELEMENTS(presets) + 1] = {NULL};
    for (size_t i = 0; i < preset_count; i++) {
        names[i] = presets[i].policy.preset;
        if (g_ascii_strcasecmp(names[i], preset) == 0)
            return &presets[i].policy;
    }
    fail_unknown(error, "policy", preset, names);
    return NULL;
}
