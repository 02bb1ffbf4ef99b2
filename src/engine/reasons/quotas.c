/* quotas.c - the quotas that a job is over, with their figures and the jobs that use them up. */
#include "engine/quota.h"
#include "engine/reasons/inquiry.h"

#include <inttypes.h>

static bool counts_jobs(const Claim *claim)
{
    return g_str_equal(claim->name, "max_running");
}

static ShortText amount_text(const Claim *claim, int64_t amount)
{
    const char *unit = counts_jobs(claim)                     ? "job"
                       : g_str_equal(claim->name, "max_cpus") ? "cpu"
                                                              : "GPU";
    ShortText text;
    if (g_str_equal(claim->name, "max_mem"))
        g_snprintf(text.text, sizeof text.text, "%s of memory", size_text(amount).text);
    else
        g_snprintf(text.text, sizeof text.text, "%" PRId64 " %s%s", amount, unit,
                   amount == 1 ? "" : "s");
    return text;
}

static bool uses_quota(const Inquiry *, const Booking *booking, const void *line)
{
    return class_claims(booking->job->class, line);
}

static void word_quota(Inquiry *inquiry, const Claim *claim)
{
    g_autoptr(GPtrArray) running = inquiry_running(inquiry, uses_quota, claim->line);
    Culprits users = inquiry_blame_all(inquiry, running);
    int64_t used = claim->most - timeline_free_at(claim->line, inquiry->engine->now);
    if (g_str_equal(claim->name, "%N"))
        inquiry_say(inquiry, CAUSE_QUOTA,
                    "its array runs at most %" PRId64 " element%s at once (%%%" PRId64
                    "), and %s %s running",
                    claim->most, claim->most == 1 ? "" : "s", claim->most,
                    culprits_text(&users).text, culprits_verb(&users, "is", "are"));
    else if (counts_jobs(claim))
        inquiry_say(inquiry, CAUSE_QUOTA, "%s may run %s at a time (%s), and %s %s running",
                    claim->quota_of, amount_text(claim, claim->most).text, claim->name,
                    culprits_text(&users).text, culprits_verb(&users, "is", "are"));
    else
        inquiry_say(inquiry, CAUSE_QUOTA, "%s may use %s at a time (%s): %s %s %s, and it needs %s",
                    claim->quota_of, amount_text(claim, claim->most).text, claim->name,
                    culprits_text(&users).text, culprits_verb(&users, "uses", "use"),
                    amount_text(claim, used).text, amount_text(claim, claim->amount).text);
}

void explain_quotas(Inquiry *inquiry)
{
    const Demand *demand = &inquiry->class->demand;
    for (int32_t i = 0; i < demand->claim_count; i++) {
        const Claim *claim = &demand->claims[i];
        if (!claim_exceeds_quota(claim, inquiry->engine->now) ||
            !inquiry_note(inquiry, CAUSE_QUOTA))
            continue;
        if (claim->amount <= claim->most)
            word_quota(inquiry, claim);
        else
            inquiry_say(inquiry, CAUSE_QUOTA,
                        "%s may now have only %s at a time (%s), and it alone needs %s: it cannot "
                        "start until it is edited or the quota is raised",
                        claim->quota_of, amount_text(claim, claim->most).text, claim->name,
                        amount_text(claim, claim->amount).text);
    }
}
