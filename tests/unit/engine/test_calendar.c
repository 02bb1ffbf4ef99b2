/* The calendar against a naive one that keeps every resource for every tick. */
#include "engine/calendar/calendar.h"

enum { TICKS = 400, LONGEST = 30, NODES = 5, CARDS = 3, CARD_MEM = 4, BOOKINGS = 12 };

typedef struct {
    Demand demand;
    Seat seats[NODES];
    Time start, end; /* equal if the slot is empty */
} Booked;

typedef struct {
    GRand *random;
    Calendar *calendar;
    NodeSpec nodes[NODES];
    uint32_t node_count;
    bool closed[NODES];
    Booked booked[BOOKINGS];
    int64_t used[NODES][RESOURCE_COUNTERS + CARDS][TICKS];
    Time now;
} Model;

static int between(const Model *model, int least, int most)
{
    return g_rand_int_range(model->random, least, most + 1);
}

static int64_t of_each_card(const Demand *demand)
{
    return demand->gpu_mem ? demand->gpu_mem : CARD_MEM;
}

static void naive_add(Model *model, const Booked *booked, int sign)
{
    const Demand *demand = &booked->demand;
    for (int32_t i = 0; i < demand->nodes; i++) {
        for (Time t = booked->start; t < booked->end; t++) {
            for (int32_t j = 0; j < demand->need_count; j++)
                model->used[booked->seats[i].node][j][t] += sign * demand->needs[j].amount;
            for (int card = 0; card < CARDS; card++)
                if (booked->seats[i].cards >> card & 1)
                    model->used[booked->seats[i].node][RESOURCE_COUNTERS + card][t] +=
                        sign * of_each_card(demand);
        }
    }
}

static bool naive_has(const int64_t *used, int64_t spare, Time start, Duration length)
{
    for (Time t = start; t < start + length; t++)
        if (used[t] > spare)
            return false;
    return true;
}

static bool naive_fits(const Model *model, uint32_t node, uint64_t cards, const Demand *demand,
                       Time start, Duration length)
{
    const NodeSpec *spec = &model->nodes[node];
    int32_t cards_free = 0;
    for (int card = 0; card < spec->gpus; card++)
        cards_free +=
            (cards >> card & 1) && naive_has(model->used[node][RESOURCE_COUNTERS + card],
                                             CARD_MEM - of_each_card(demand), start, length);
    return !model->closed[node] && cards_free >= demand->gpus &&
           naive_has(model->used[node][RESOURCE_CPUS], spec->cpus - demand->needs[0].amount, start,
                     length) &&
           naive_has(model->used[node][RESOURCE_MEM], spec->mem - demand->needs[1].amount, start,
                     length);
}

static Time naive_earliest(const Model *model, const Demand *demand, Time latest, Duration length)
{
    for (Time start = model->now; start <= latest; start++) {
        int32_t fitting = 0;
        for (uint32_t node = 0; node < model->node_count; node++)
            fitting += naive_fits(model, node, UINT64_MAX, demand, start, length);
        if (fitting >= demand->nodes)
            return start;
    }
    return TIME_NEVER;
}

static void set_booked(Model *model, const Booked *booked, int sign)
{
    Span span = {model->now, booked->start, booked->end};
    if (sign > 0)
        g_assert_cmpint(calendar_take(model->calendar, &booked->demand, booked->seats, span), ==,
                        OVER_NOTHING);
    else
        calendar_give_back(model->calendar, &booked->demand, booked->seats, span);
    naive_add(model, booked, sign);
}

/* Books `slot` afresh or, if it is booked, moves it earlier without lifting it. */
static void find_and_book(Model *model, Booked *slot, Duration length)
{
    bool moves = slot->end > slot->start;
    Search search = {
        .now = model->now,
        .window = {model->now, moves ? slot->start - 1 : TICKS - LONGEST, length, TIME_NEVER},
        .own_seats = moves ? slot->seats : nullptr,
        .own_start = slot->start,
    };
    Booked found = *slot;
    found.start = calendar_find(model->calendar, &slot->demand, &search, found.seats);
    set_booked(model, slot, -1);
    g_assert_cmpint(found.start, ==,
                    naive_earliest(model, &slot->demand, search.window.latest, length));
    if (found.start != TIME_NEVER) {
        for (int32_t i = 0; i < found.demand.nodes; i++)
            g_assert_true(naive_fits(model, found.seats[i].node, found.seats[i].cards,
                                     &found.demand, found.start, length));
        found.end = found.start + length;
        *slot = found;
    }
    set_booked(model, slot, 1);
}

static void step(Model *model)
{
    Booked *slot = &model->booked[between(model, 0, BOOKINGS - 1)];
    if (slot->start > model->now && between(model, 0, 1)) {
        find_and_book(model, slot, slot->end - slot->start);
        return;
    }
    set_booked(model, slot, -1);
    *slot = (Booked){.demand = {.nodes = between(model, 1, 3), .need_count = 2}};
    slot->demand.needs[0] = (Need){RESOURCE_CPUS, between(model, 1, 5)};
    slot->demand.needs[1] = (Need){RESOURCE_MEM, between(model, 1, 5)};
    slot->demand.gpus = MAX(between(model, -2, 2), 0);
    slot->demand.gpu_mem = slot->demand.gpus ? between(model, 0, 3) : 0;
    find_and_book(model, slot, between(model, 1, LONGEST));
}

static void check_seed(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree Model *model = g_new0(Model, 1);
    model->random = random;
    model->node_count = (uint32_t)between(model, 1, NODES);
    for (uint32_t i = 0; i < model->node_count; i++) {
        model->nodes[i] = (NodeSpec){.cpus = between(model, 2, 8), .gpu_mem = CARD_MEM};
        model->nodes[i].mem = between(model, 2, 8);
        model->nodes[i].gpus = between(model, 0, CARDS);
        if (i > 0 && seed % 2 == 0) /* so that there are twins */
            model->nodes[i] = model->nodes[0];
        model->closed[i] = between(model, 0, 9) == 0;
    }
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(NodeSpec));
    g_array_append_vals(nodes, model->nodes, model->node_count);
    g_autoptr(Calendar) calendar = model->calendar = calendar_new(nodes, model->closed);
    for (; model->now < 150; model->now += between(model, 0, 2))
        step(model);
}

static void test_agrees_with_naive_calendar()
{
    for (guint32 seed = 1; seed <= 400; seed++) {
        g_test_message("seed %u", seed);
        check_seed(seed);
    }
}

static void test_a_start_now_takes_the_first_node_with_room()
{
    enum { MANY = 150, CPUS = 4, JOBS = 500 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(NodeSpec));
    for (int i = 0; i < MANY; i++)
        g_array_append_val(nodes, ((NodeSpec){.cpus = CPUS}));
    bool closed[MANY] = {false};
    int64_t used[MANY] = {};
    g_autoptr(Calendar) calendar = calendar_new(nodes, closed);
    g_autofree Booked *jobs = g_new0(Booked, JOBS);
    for (Time now = 0; now < 20000; now++) {
        Booked *job = &jobs[g_rand_int_range(random, 0, JOBS)];
        Span span = {now, now, TIME_FAR};
        if (job->demand.nodes > 0) {
            calendar_give_back(calendar, &job->demand, job->seats, span);
            used[job->seats[0].node] -= job->demand.needs[0].amount;
        }
        int64_t cpus = g_rand_int_range(random, 1, CPUS + 1);
        uint32_t first = 0;
        while (first < MANY && used[first] + cpus > CPUS)
            first++;
        job->demand = (Demand){.nodes = 1, .need_count = 1, .needs = {{RESOURCE_CPUS, cpus}}};
        Search search = {.now = now, .window = {now, now, 1, TIME_NEVER}};
        Time start = calendar_find(calendar, &job->demand, &search, job->seats);
        g_assert_cmpuint(start == now ? job->seats[0].node : MANY, ==, first);
        job->demand.nodes = start == now;
        calendar_take(calendar, &job->demand, job->seats, span);
        used[job->seats[0].node] += cpus * job->demand.nodes;
    }
}

static void test_equal_steps_are_merged()
{
    Timeline line;
    timeline_init(&line, 4);
    g_assert_true(timeline_add(&line, (Span){0, 10, 20}, -4));
    g_assert_true(timeline_add(&line, (Span){0, 20, 30}, -4));
    g_assert_cmpuint(line.count, ==, 3);
    g_assert_false(timeline_add(&line, (Span){0, 0, 11}, -1));
    timeline_add(&line, (Span){0, 0, 11}, 1);
    timeline_add(&line, (Span){15, 10, 30}, 4);
    g_assert_cmpuint(line.count, ==, 1);
    timeline_clear(&line);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/calendar/agrees-with-naive-calendar", test_agrees_with_naive_calendar);
    g_test_add_func("/calendar/a-start-now-takes-the-first-node-with-room",
                    test_a_start_now_takes_the_first_node_with_room);
    g_test_add_func("/calendar/equal-steps-are-merged", test_equal_steps_are_merged);
    return g_test_run();
}
