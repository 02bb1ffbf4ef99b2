#include "compat/template.h"

#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

/* `amount` is seconds or bytes. */
typedef void Style(GString *out, int64_t amount);

static void as_hours(GString *out, int64_t seconds)
{
    g_string_append_printf(out, "%02" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
                           (int)(seconds % 60));
}

static void as_hours_and_minutes(GString *out, int64_t seconds)
{
    as_hours(out, seconds);
    g_string_truncate(out, out->len - strlen(":00"));
}

static void as_days(GString *out, int64_t seconds)
{
    const int64_t day = DAY / SECOND;
    if (seconds >= day)
        g_string_append_printf(out, "%" PRId64 "-", seconds / day);
    as_hours(out, seconds % day);
}

static void as_brief(GString *out, int64_t seconds)
{
    size_t start = out->len;
    as_days(out, seconds);
    size_t zeros = MIN(strspn(out->str + start, "0:"), strlen("00:0"));
    g_string_erase(out, (gssize)start, (gssize)zeros);
}

static void append_date(GString *out, const char *format, int64_t seconds)
{
    static GTimeZone *zone; /* finding it takes longer than all the rest of a job's line */
    if (!zone)
        zone = g_time_zone_new_local();
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(seconds);
    g_autoptr(GDateTime) date = utc ? g_date_time_to_timezone(utc, zone) : nullptr;
    g_autofree char *text = date ? g_date_time_format(date, format) : nullptr;
    g_string_append(out, text ? text : "?");
}

static void as_iso(GString *out, int64_t seconds)
{
    const char *format = g_getenv("SLURM_TIME_FORMAT");
    append_date(out, format && strchr(format, '%') ? format : "%FT%T", seconds);
}

static void as_ctime(GString *out, int64_t seconds)
{
    append_date(out, "%a %b %_d %T %Y", seconds);
}

/* In the largest unit that keeps it whole, from `units[0]`, which is 1 << `shift` bytes. */
static void append_size(GString *out, int64_t bytes, int shift, const char *units)
{
    int64_t amount = (bytes + (INT64_C(1) << shift) - 1) >> shift;
    for (; amount > 0 && amount % 1024 == 0 && units[1]; units++)
        amount /= 1024;
    g_string_append_printf(out, "%" PRId64 "%c", amount, *units);
}

static void as_pbs_size(GString *out, int64_t bytes)
{
    append_size(out, bytes, 10, "kmg");
    g_string_append_c(out, 'b');
}

static void as_slurm_size(GString *out, int64_t bytes)
{
    append_size(out, bytes, 20, "MG");
}

/* A row with no function gives a whole number of its unit. */
static const struct {
    const char *name;
    Style *style;
    int64_t unit;
} styles[] = {
    {"hours", as_hours, 0},            /* 50:03:07 */
    {"hhmm", as_hours_and_minutes, 0}, /* 50:03 */
    {"days", as_days, 0},              /* 2-02:03:07 */
    {"brief", as_brief, 0},            /* 3:07 */
    {"iso", as_iso, 0},                /* 2027-03-01T08:00:00 */
    {"ctime", as_ctime, 0},            /* Mon Mar  1 08:00:00 2027 */
    {"pbs", as_pbs_size, 0},           /* 2gb */
    {"slurm", as_slurm_size, 0},       /* 2G */
    {"", nullptr, 1},
    {"minutes", nullptr, 60},
    {"kib", nullptr, 1 << 10},
    {"mib", nullptr, 1 << 20},
};

static void append_number(GString *out, const char *style, int64_t amount)
{
    size_t row = 0;
    for (; !g_str_equal(styles[row].name, style); row++)
        g_assert(row + 1 < G_N_ELEMENTS(styles));
    if (styles[row].style)
        styles[row].style(out, amount);
    else
        g_string_append_printf(out, "%" PRId64, amount / styles[row].unit);
}

/* `text` is what stood between the braces, and is cut up. */
static bool append_value(GString *out, char *text, const json_t *value)
{
    char *style = strsep(&text, "|");
    char *path = strsep(&style, ":");
    while (path)
        value = json_object_get(value, strsep(&path, "."));
    if (json_is_number(value)) {
        append_number(out, style ? style : "", (int64_t)floor(json_number_value(value)));
        return true;
    }
    g_autofree char *bytes = value ? bytes_from_json(value, nullptr, nullptr) : nullptr;
    g_autofree char *printable = bytes ? text_printable(bytes) : nullptr;
    g_string_append(out, bytes ? printable : text ? text : "");
    return bytes || text;
}

bool template_fill(GString *out, const char *template, const json_t *object)
{
    bool is_whole = true;
    for (const char *open; (open = strchr(template, '{')); template = strchr(open, '}') + 1) {
        g_string_append_len(out, template, open - template);
        g_autofree char *inside = g_strndup(open + 1, strcspn(open + 1, "}"));
        is_whole &= append_value(out, inside, object);
    }
    g_string_append(out, template);
    return is_whole;
}

void template_print(const char *template, const json_t *object)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    template_fill(text, template, object);
    fputs(text->str, stdout);
}

void put(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new_nocheck(object, key, value);
}

void put_string(json_t *object, const char *key, const char *text)
{
    if (text)
        put(object, key, text_to_json(text));
}

void put_same(json_t *object, const char *key, const char *other_key)
{
    put(object, key, json_incref(json_object_get(object, other_key)));
}

void put_filled(json_t *object, const char *key, const char *template)
{
    put_parts(object, key, (const char *[]){template, nullptr});
}

void put_parts(json_t *object, const char *key, const char *const *templates)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (; *templates; templates++) {
        size_t before = text->len;
        if (!template_fill(text, *templates, object))
            g_string_truncate(text, before);
    }
    put_string(object, key, text->str);
}
