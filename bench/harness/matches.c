/* matches.c - matches every job with every node, both ways, with nothing cached.
 *
 * usage: bench-matches JOBS NODES, which hold an ad a line. Prints how many pairs match, the sum of
 * their numbers, and the cpu seconds taken. matches.cpp does the same with HTCondor's library.
 */
#include "expr/expr.h"

#include <stdio.h>
#include <time.h>

static GPtrArray *read_ads(const char *path)
{
    g_autoptr(GError) error = nullptr;
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, &error))
        g_error("%s", error->message);
    GPtrArray *ads = g_ptr_array_new_with_free_func((GDestroyNotify)ad_free);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
    for (char **line = lines; *line; line++) {
        g_ptr_array_add(ads, ad_parse(*line, &error));
        g_assert_no_error(error);
    }
    return ads;
}

int main(int argc, char **argv)
{
    g_assert(argc == 3);
    g_autoptr(GPtrArray) jobs = read_ads(argv[1]);
    g_autoptr(GPtrArray) nodes = read_ads(argv[2]);
    g_autoptr(Evaluator) evaluator = evaluator_new();
    long pair = 0, matched = 0, sum = 0;
    clock_t began = clock();
    for (guint job = 0; job < jobs->len; job++) {
        for (guint node = 0; node < nodes->len; node++, pair++) {
            bool matches = ads_match(evaluator, jobs->pdata[job], nodes->pdata[node]);
            matched += matches;
            sum += matches * pair;
        }
    }
    printf("%ld %ld %f\n", matched, sum, (double)(clock() - began) / CLOCKS_PER_SEC);
    return 0;
}
