#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *name;
    int64_t factor;
} Unit;

static const Unit time_units[] = {
    {"d", DAY},        {"h", HOUR},         {"m", MINUTE},      {"s", SECOND},
    {"ms", 1},         {"w", 7 * DAY},      {"day", DAY},       {"days", DAY},
    {"hour", HOUR},    {"hours", HOUR},     {"min", MINUTE},    {"minute", MINUTE},
    {"sec", SECOND},   {"minutes", MINUTE}, {"second", SECOND}, {"seconds", SECOND},
    {"week", 7 * DAY}, {"weeks", 7 * DAY},
};
enum { PRINTED_TIME_UNITS = 3 }; /* the first rows; seconds follow with their fraction */

static const char size_letters[] = "BKMGTP";
static const char digits[] = "0123456789";

/* Digits with an optional fraction, and the blanks after them. No sign, exponent or "inf". */
static bool read_number(const char **cursor, double *number)
{
    const char *start = *cursor;
    size_t length = strspn(start, digits);
    if (start[length] == '.' && g_ascii_isdigit(start[length + 1]))
        length += 1 + strspn(start + length + 1, digits);
    g_autofree char *copy = g_strndup(start, length);
    *number = g_ascii_strtod(copy, nullptr);
    *cursor = start + length + strspn(start + length, " ");
    return length > 0;
}

static bool read_time_unit(const char **cursor, int64_t *factor)
{
    size_t length = 0;
    while (g_ascii_isalpha((*cursor)[length]))
        length++;
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        const char *name = time_units[i].name;
        if (strlen(name) == length && g_ascii_strncasecmp(name, *cursor, length) == 0) {
            *factor = time_units[i].factor;
            *cursor += length + strspn(*cursor + length, " ");
            return true;
        }
    }
    return false;
}

static bool read_unit_duration(const char *text, double *total)
{
    *total = 0;
    do {
        double number;
        int64_t factor;
        if (!read_number(&text, &number) || !read_time_unit(&text, &factor))
            return false;
        *total += number * (double)factor;
    } while (*text);
    return true;
}

static bool read_field(const char **text, double *number, char separator)
{
    return read_number(text, number) && *(*text)++ == separator;
}

/* [D-]H:M:S. Two fields are not taken: they are hours to some and minutes to others. */
static bool read_clock_duration(const char *text, double *total)
{
    double days = 0, hours, minutes, seconds;
    if (strchr(text, '-') && !read_field(&text, &days, '-'))
        return false;
    if (!read_field(&text, &hours, ':') || !read_field(&text, &minutes, ':') ||
        !read_field(&text, &seconds, '\0'))
        return false;
    *total = days * DAY + hours * HOUR + minutes * MINUTE + seconds * SECOND;
    return true;
}

static bool is_bare_number(const char *text)
{
    double number;
    return read_number(&text, &number) && !*text;
}

bool duration_parse(const char *text, Duration *duration, GError **error)
{
    double total;
    if (is_bare_number(text))
        return fail(error, ROTA_ERROR_INVALID, "'%s' has no unit: write %ss, %sm or %sh", text,
                    text, text, text);
    if (!read_unit_duration(text, &total) && !read_clock_duration(text, &total))
        return fail(error, ROTA_ERROR_INVALID,
                    "'%s' is not a duration: write it like 90s, 10m, 1h30m, 2d or 01:30:00", text);
    if (total > (double)DURATION_MAX)
        return fail(error, ROTA_ERROR_INVALID, "'%s' is too long: the most is 100 years", text);
    *duration = total > 0 ? MAX(1, llround(total)) : 0;
    return true;
}

/* The power of 1024 that a suffix such as "b", "G", "gb" or "GiB" stands for, or -1. */
static int size_power(const char *suffix)
{
    const char *letter = *suffix ? strchr(size_letters, g_ascii_toupper(*suffix)) : nullptr;
    if (!letter)
        return -1;
    const char *rest = suffix + 1;
    bool spelt_out = g_ascii_strcasecmp(rest, "b") == 0 || g_ascii_strcasecmp(rest, "ib") == 0;
    return !*rest || (spelt_out && *letter != 'B') ? (int)(letter - size_letters) : -1;
}

bool size_parse(const char *text, int64_t *bytes, GError **error)
{
    if (is_bare_number(text))
        return fail(error, ROTA_ERROR_INVALID, "'%s' has no unit: write %sM or %sG", text, text,
                    text);
    const char *suffix = text;
    double number;
    if (!read_number(&suffix, &number) || size_power(suffix) < 0)
        return fail(error, ROTA_ERROR_INVALID, "'%s' is not a size: write it like 512M or 4G",
                    text);
    double total = ceil(ldexp(number, 10 * size_power(suffix)));
    if (total > (double)BYTES_MAX)
        return fail(error, ROTA_ERROR_INVALID, "'%s' is too large: the most is 1P", text);
    *bytes = (int64_t)total;
    return true;
}

static int offset_at(GTimeZone *zone, int64_t unix_seconds)
{
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, unix_seconds);
    return g_time_zone_get_offset(zone, interval);
}

/* How often the clocks of `zone` show `wall`, in seconds: 0 or 2 when they are changed. */
static int times_shown(GTimeZone *zone, int64_t wall)
{
    int before = offset_at(zone, wall - DAY / SECOND), after = offset_at(zone, wall + DAY / SECOND);
    if (before == after)
        return 1;
    return (offset_at(zone, wall - before) == before) + (offset_at(zone, wall - after) == after);
}

/* GLib wants a time of day down to the second, which people leave out. */
static char *complete_iso8601(const char *text)
{
    if (g_regex_match_simple("^\\d{4}-\\d\\d-\\d\\d$", text, 0, 0))
        return g_strconcat(text, "T00:00:00", nullptr);
    g_autoptr(GRegex) clock = g_regex_new("([Tt ]\\d\\d:\\d\\d)(?!:)", 0, 0, nullptr);
    return g_utf8_validate(text, -1, nullptr)
               ? g_regex_replace(clock, text, -1, 0, "\\1:00", 0, nullptr)
               : g_strdup(text);
}

bool instant_parse(const char *text, Time now, GTimeZone *zone, Time *instant, GError **error)
{
    if (g_ascii_strcasecmp(text, "now") == 0 || *text == '+') {
        Duration delay = 0;
        if (*text == '+' && !duration_parse(text + 1, &delay, error))
            return false;
        *instant = now + delay;
        return true;
    }
    g_autofree char *complete = complete_iso8601(text);
    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(complete, zone);
    if (!parsed || g_date_time_to_unix(parsed) < 0 ||
        g_date_time_to_unix(parsed) > TIME_MAX / SECOND)
        return fail(error, ROTA_ERROR_INVALID,
                    "'%s' is not a time: write it like '2027-03-01 08:00', +2h or now", text);

    g_autoptr(GDateTime) with_own_offset = g_date_time_new_from_iso8601(complete, nullptr);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) wall = g_date_time_new_from_iso8601(complete, utc);
    int shown = with_own_offset ? 1 : times_shown(zone, g_date_time_to_unix(wall));
    if (shown != 1)
        return fail(error, ROTA_ERROR_INVALID,
                    "'%s' %s when the clocks change: add the offset that you mean, like +01:00",
                    text, shown == 0 ? "is skipped" : "comes twice");
    *instant = g_date_time_to_unix(parsed) * SECOND + g_date_time_get_microsecond(parsed) / 1000;
    return true;
}

ShortText duration_text(Duration duration)
{
    if (duration == NO_LIMIT)
        return (ShortText){"none"};
    ShortText out = {""};
    size_t used = 0;
    for (size_t i = 0; i < PRINTED_TIME_UNITS; i++) {
        int64_t count = duration / time_units[i].factor;
        duration %= time_units[i].factor;
        if (count > 0)
            used += (size_t)g_snprintf(out.text + used, sizeof out.text - used, "%" PRId64 "%s",
                                       count, time_units[i].name);
    }
    if (duration != 0 || used == 0)
        g_snprintf(out.text + used, sizeof out.text - used, "%gs", (double)duration / SECOND);
    return out;
}

ShortText size_text(int64_t bytes)
{
    int power = 0;
    while (size_letters[power + 1] && bytes >> (10 * (power + 1)) > 0)
        power++;
    ShortText out;
    double tenths = floor(ldexp((double)bytes, -10 * power) * 10);
    g_snprintf(out.text, sizeof out.text, "%g%c", tenths / 10, size_letters[power]);
    return out;
}

ShortText instant_text(Time instant, GTimeZone *zone)
{
    int64_t seconds = instant / SECOND;
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(seconds);
    g_autoptr(GDateTime) local = utc ? g_date_time_to_timezone(utc, zone) : nullptr;
    if (!local)
        return (ShortText){"never"};
    bool repeated = times_shown(zone, seconds + offset_at(zone, seconds)) > 1;
    g_autofree char *text = g_date_time_format(local, repeated ? "%F %T%:z" : "%F %T");
    ShortText out;
    g_strlcpy(out.text, text, sizeof out.text);
    return out;
}
