/* Drives the engine by hand: a wide job is promised a start, and a short one backfills.
 *
 *     cc -std=c23 embed.c $(pkg-config --cflags --libs rota) && ./a.out
 */
#include <rota.h>

#include <stdio.h>

static const char site[] = "nodes: [{name: n1, cpus: 4}]\npolicy: easy\n";

/* Each runs for its whole limit. */
static const struct {
    int cpus;
    Duration limit;
} jobs[] = {{3, HOUR}, {4, HOUR}, {1, 2 * HOUR}, {1, 30 * MINUTE}};

enum { JOB_COUNT = G_N_ELEMENTS(jobs) };

static void submit_all(Engine *engine, Settings *settings)
{
    g_autoptr(Admission) admission = admission_new(settings);
    for (int i = 0; i < JOB_COUNT; i++) {
        g_autoptr(GError) error = nullptr;
        Shape shape = SHAPE_DEFAULT;
        shape.user = "ann";
        shape.cpus = jobs[i].cpus;
        shape.limit = jobs[i].limit;
        if (admit_shape(admission, &shape, nullptr, &error))
            engine_submit(engine, &(Submission){.id = (JobId)i + 1, .shape = &shape});
        else
            printf("job %d is refused: %s\n", i + 1, error->message);
    }
}

static void carry_out(Engine *engine, Time now, Time *ends)
{
    for (Action action; engine_next_action(engine, &action);) {
        int id = (int)action.ref.id;
        if (action.kind == ACTION_START) {
            printf("minute %d: job %d starts\n", (int)(now / MINUTE), id);
            ends[id - 1] = now + action.shape->limit;
        } else if (action.kind == ACTION_PROMISE) {
            printf("minute %d: job %d is promised minute %d\n", (int)(now / MINUTE), id,
                   (int)(action.promise / MINUTE));
        }
    }
}

int main()
{
    g_autoptr(Settings) settings =
        settings_parse("site", site, strlen(site), nullptr, nullptr, nullptr);
    g_autoptr(Engine) engine = engine_new(settings, 0);
    Time ends[JOB_COUNT] = {};
    submit_all(engine, settings);
    for (Time now = 0, next; now != TIME_NEVER; now = next) {
        engine_advance(engine, now);
        for (int i = 0; i < JOB_COUNT; i++)
            if (now > 0 && ends[i] == now)
                engine_end(engine, JOB_REF(i + 1), JOB_SUCCEEDED, 0);
        next = engine_pass(engine);
        carry_out(engine, now, ends);
        for (int i = 0; i < JOB_COUNT; i++)
            next = ends[i] > now ? MIN(next, ends[i]) : next;
    }
    return 0;
}
