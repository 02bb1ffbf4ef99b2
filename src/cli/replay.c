/* replay.c - `rota replay`: a daemon's recorded events, told again to a new engine. */
#include "cli/command.h"
#include "cli/output.h"
#include "cli/view.h"
#include "protocol/instance.h"
#include "sim/journal.h"

#include <inttypes.h>

static void print_decision(void *clock, Time now, const json_t *line)
{
    const char *outcome = string_at(line, "outcome"), *culprit = string_at(line, "culprit");
    print_line("%s  %s %s%s%s%s%s", instant_text(now, ((const Clock *)clock)->zone).text,
               string_at(line, "action"), string_at(line, "job"), outcome ? " as " : "",
               outcome ? outcome : "", culprit ? ", because of " : "", culprit ? culprit : "");
}

static char *latest_journal(GError **error)
{
    g_autoptr(Instance) instance = instance_find();
    g_autofree char *path = journal_path(instance->state, 0);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&path);
    set_error(error, ROTA_ERROR_NOT_FOUND,
              "there is no %s that you may read: the daemon keeps it, for its own user, if it "
              "starts with `record_events: true` in %s",
              path, instance->settings);
    return nullptr;
}

static bool run_replay(Call *call, GError **error)
{
    if (call_has(call, "decisions") && call_has(call, "json"))
        return fail_usage(error, "the record is itself JSON: give --decisions or --json");
    g_autofree char *path =
        call->operand_count > 0 ? g_strdup(call->operands[0]) : latest_journal(error);
    g_auto(Clock) clock = clock_read();
    JournalTotals totals;
    if (!path || !journal_replay(path, call_has(call, "decisions") ? print_decision : nullptr,
                                 &clock, &totals, error))
        return false;
    if (totals.was_cut)
        say("the record's last line is unfinished, and was left out");
    if (call_has(call, "json"))
        print_json(json_pack("{sI sI sI sI sf}", "events", (json_int_t)totals.events, "passes",
                             (json_int_t)totals.passes, "decisions", (json_int_t)totals.decisions,
                             "starts", (json_int_t)totals.starts, "span",
                             (double)totals.span / SECOND));
    else
        print_line("The replay made the same %" PRId64 " decisions, %" PRId64
                   " of them starts, in %" PRId64 " passes over %s.",
                   totals.decisions, totals.starts, totals.passes, span_text(totals.span).text);
    return true;
}

const Command replay_command = {
    .name = "replay",
    .operands = "[FILE]",
    .summary = "check that a daemon's recorded events lead to the same decisions",
    .details = "With `record_events: true` in its settings, the daemon writes down all that its\n"
               "engine is told and decides. This tells the same to a new engine, and fails at the\n"
               "first decision that differs. Without FILE it takes the daemon's latest run.\n"
               "To try a workload or a site's log under a policy, use rota sim.",
    .options = (const Option[]){{"decisions", 0, nullptr, "list them"}, OPTION_JSON, {}},
    .most_operands = 1,
    .run = run_replay,
};
