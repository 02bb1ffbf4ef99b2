#include "base/units.h"

static Duration duration_or_error(const char *text)
{
    Duration duration;
    return duration_parse(text, &duration, nullptr) ? duration : -1;
}

static int64_t size_or_error(const char *text)
{
    int64_t bytes;
    return size_parse(text, &bytes, nullptr) ? bytes : -1;
}

static void test_durations()
{
    g_assert_cmpint(duration_or_error("90s"), ==, 90 * SECOND);
    g_assert_cmpint(duration_or_error("1h30m"), ==, 90 * MINUTE);
    g_assert_cmpint(duration_or_error("1.5 H"), ==, 90 * MINUTE);
    g_assert_cmpint(duration_or_error("01:30:00"), ==, 90 * MINUTE);
    g_assert_cmpint(duration_or_error("2-01:00:00"), ==, 49 * HOUR);
    const char *const refused[] = {"", "10", "1h30", "-1s", "1:30", "1e3s", "999999d", "s"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_cmpint(duration_or_error(refused[i]), ==, -1);

    ShortText mixed = duration_text(DAY + MINUTE + 1500), zero = duration_text(0);
    g_assert_cmpstr(mixed.text, ==, "1d1m1.5s");
    g_assert_cmpstr(zero.text, ==, "0s");
}

static void test_sizes()
{
    const char *const four_gigabytes[] = {"4G", "4GiB", "4gb", "4096 m"};
    for (size_t i = 0; i < G_N_ELEMENTS(four_gigabytes); i++)
        g_assert_cmpint(size_or_error(four_gigabytes[i]), ==, INT64_C(4) << 30);
    const char *const refused[] = {"", "4", "4x", "4bb", "G", "-4G", "2P"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_cmpint(size_or_error(refused[i]), ==, -1);

    ShortText nearly = size_text((INT64_C(16) << 30) - 1);
    g_assert_cmpstr(nearly.text, ==, "15.9G");
}

static void test_instants_when_clocks_change()
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier("CET-1CEST,M3.5.0,M10.5.0/3");
    Time first, second, noon;
    g_assert_false(instant_parse("2027-10-31 02:30", 0, zone, &first, nullptr));
    g_assert_false(instant_parse("2027-03-28 02:30", 0, zone, &first, nullptr));
    g_assert_true(instant_parse("2027-10-31 02:30+02:00", 0, zone, &first, nullptr));
    g_assert_true(instant_parse("2027-10-31T02:30:00+01:00", 0, zone, &second, nullptr));
    g_assert_true(instant_parse("2027-10-31 12:00", 0, zone, &noon, nullptr));
    g_assert_cmpint(second - first, ==, HOUR);

    ShortText repeated = instant_text(second, zone), plain = instant_text(noon, zone);
    g_assert_cmpstr(repeated.text, ==, "2027-10-31 02:30:00+01:00");
    g_assert_cmpstr(plain.text, ==, "2027-10-31 12:00:00");

    g_assert_true(instant_parse("+2h", noon, zone, &first, nullptr));
    g_assert_cmpint(first, ==, noon + 2 * HOUR);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/units/durations", test_durations);
    g_test_add_func("/units/sizes", test_sizes);
    g_test_add_func("/units/instants-when-clocks-change", test_instants_when_clocks_change);
    return g_test_run();
}
