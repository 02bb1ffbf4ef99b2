#include "formats/tally.h"

#include "base/text.h"

void tally_clear(Tally *tally)
{
    for (size_t i = 0; i < tally->count; i++)
        g_free(tally->entries[i].example);
    g_free(tally->entries);
    *tally = (Tally){};
}

TallyEntry *tally_add(Tally *tally, const Reason *reason, int64_t count)
{
    size_t i = 0;
    while (i < tally->count && tally->entries[i].reason != reason)
        i++;
    if (i == tally->count) {
        tally->entries = g_renew(TallyEntry, tally->entries, ++tally->count);
        tally->entries[i] = (TallyEntry){.reason = reason};
    }
    tally->entries[i].count += count;
    return &tally->entries[i];
}

char *tally_entry_text(const TallyEntry *entry)
{
    if (!entry->example)
        return g_strdup(entry->reason->text);
    g_autofree char *example = text_printable(entry->example);
    return g_strdup_printf("%s (%s)", entry->reason->text, example);
}

void tally_add_all(Tally *tally, const Tally *other)
{
    for (size_t i = 0; i < other->count; i++) {
        TallyEntry *entry = tally_add(tally, other->entries[i].reason, other->entries[i].count);
        if (!entry->example)
            entry->example = g_strdup(other->entries[i].example);
    }
}

int64_t tally_skipped(const Tally *tally)
{
    int64_t skipped = 0;
    for (size_t i = 0; i < tally->count; i++)
        skipped += tally->entries[i].reason->skips ? tally->entries[i].count : 0;
    return skipped;
}
