#include "base/heap.h"

#include <glib.h>

typedef struct {
    int64_t key;
    HeapLink link;
} Item;

static void test_least_survives_random_changes()
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Item items[100] = {};
    Heap heap = {};
    for (int step = 0; step < 20000; step++) {
        Item *item = &items[g_rand_int_range(random, 0, G_N_ELEMENTS(items))];
        if (heap_holds(&item->link))
            heap_remove(&heap, &item->link);
        else
            heap_push(&heap, &item->link, item->key = g_rand_int_range(random, 0, 50));

        int64_t least = INT64_MAX;
        for (size_t i = 0; i < G_N_ELEMENTS(items); i++)
            if (heap_holds(&items[i].link))
                least = MIN(least, items[i].key);
        g_assert_cmpint(heap_least_key(&heap), ==, least);
        if (heap.count > 0)
            g_assert_cmpint(HEAP_ITEM(heap_least(&heap), Item, link)->key, ==, least);
    }
    heap_clear(&heap);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/heap/least-survives-random-changes", test_least_survives_random_changes);
    return g_test_run();
}
