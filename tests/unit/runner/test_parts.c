/* The parts that need no process: the wire format and the choice of cpus. */
#include "runner/cpus.h"
#include "runner/wire.h"

#include <string.h>

enum { HEADER_SIZE = 8 };

/* Each try has a buffer of its own exact size, so that the sanitizer sees any read beyond it. */
static void test_damaged_orders_are_refused_or_sound()
{
    g_autoptr(GByteArray) frames = g_byte_array_new();
    Launch launch = {.arguments = {"a\0b", 4}, .directory = "/d", .limit_count = 2, .time = 5};
    g_assert_true(wire_put_order(frames, &(Order){ORDER_LAUNCH, 7, launch}, nullptr));
    size_t size = frames->len - HEADER_SIZE;
    Order order;
    for (size_t cut = 0; cut <= size; cut++) {
        g_autofree char *body = g_memdup2(frames->data + HEADER_SIZE, cut);
        g_assert_cmpint(wire_get_order((Bytes){body, cut}, &order, nullptr), ==, cut == size);
    }
    g_assert_cmpint(order.launch.time, ==, 5);

    g_assert_true(size > 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        g_autofree char *body = g_memdup2(frames->data + HEADER_SIZE, size);
        for (int j = 0; j < 3; j++)
            body[g_rand_int(random) % size] = (char)g_rand_int(random);
        if (!wire_get_order((Bytes){body, size}, &order, nullptr) || order.kind != ORDER_LAUNCH)
            continue;
        g_assert_cmpint(strlen(order.launch.directory) + order.launch.arguments.size, <, size);
        g_assert_cmpuint(order.launch.limit_count, <=, RLIM_NLIMITS);
    }
}

/* As bits. Cpus 0-7 are the first package, and 0 and 1 the first core. */
static unsigned take(CpuPool *pool, int count)
{
    g_autofree char *list = cpu_pool_take(pool, count);
    g_auto(GStrv) cpus = g_strsplit(list, ",", -1);
    unsigned bits = 0;
    for (char **cpu = cpus; *cpu; cpu++)
        bits |= 1U << g_ascii_strtoull(*cpu, nullptr, 10);
    return bits;
}

static unsigned siblings_of(unsigned bits)
{
    return (bits & 0x5555) << 1 | (bits & 0xaaaa) >> 1;
}

static void test_cpus_follow_the_topology()
{
    g_setenv("HWLOC_SYNTHETIC", "package:2 core:4 pu:2", true);
    g_autoptr(CpuPool) pool = cpu_pool_new(nullptr);
    g_assert_cmpint(cpu_pool_size(pool), ==, 16);

    unsigned wide = take(pool, 6);
    g_assert_true((wide & 0x00ff) == 0 || (wide & 0xff00) == 0);
    g_assert_cmphex(siblings_of(wide), ==, wide);

    unsigned singles = 0;
    for (int i = 0; i < 5; i++)
        singles |= take(pool, 1);
    g_assert_cmpint(__builtin_popcount(singles | wide), ==, 11);
    g_assert_cmphex(siblings_of(singles) & singles, ==, 0);

    g_assert_cmphex(take(pool, 6), ==, 0);
    g_assert_cmphex(take(pool, 5), ==, 0xffff & ~(singles | wide));
    cpu_pool_return(pool, "3,12");
    g_assert_cmphex(take(pool, 2), ==, 1 << 3 | 1 << 12);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/parts/damaged-orders-are-refused-or-sound",
                    test_damaged_orders_are_refused_or_sound);
    g_test_add_func("/parts/cpus-follow-the-topology", test_cpus_follow_the_topology);
    return g_test_run();
}
