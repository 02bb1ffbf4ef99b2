/* units.h - durations, instants and sizes, to and from the text that people type.
 *
 * Pure: the caller says what time it is.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef int64_t Time;     /* milliseconds since the Unix epoch, or since a workload's start */
typedef int64_t Duration; /* milliseconds */

constexpr Duration SECOND = 1000;
constexpr Duration MINUTE = 60 * SECOND;
constexpr Duration HOUR = 60 * MINUTE;
constexpr Duration DAY = 24 * HOUR;

constexpr Time TIME_NEVER = INT64_MAX;  /* also "not yet" and "none" for an instant */
constexpr int64_t NO_LIMIT = INT64_MAX; /* a duration, size or count without a bound */

/* Input is held to these, so that sums of it cannot overflow. */
constexpr Duration DURATION_MAX = 36500 * DAY;
constexpr Time TIME_MAX = 10 * DURATION_MAX;
constexpr int64_t BYTES_MAX = INT64_C(1) << 50;

/* "90s", "1h30m", "1.5d", "250ms", "01:30:00" or "2-01:30:00". A bare number is refused. */
bool duration_parse(const char *text, Duration *duration, GError **error);

/* "512M", "4G", "4GiB", "1.5gb": powers of 1024, in any case. A bare number is refused. */
bool size_parse(const char *text, int64_t *bytes, GError **error);

/* "now", "+2h", or ISO 8601 such as "2027-03-01 08:00" or "2027-03-01T08:00:00+01:00". Without an
 * offset the time is in `zone`, and is refused if a change of clocks skips or repeats it. */
bool instant_parse(const char *text, Time now, GTimeZone *zone, Time *instant, GError **error);

/* Returned by value, so that a call can stand in a printf: `size_text(bytes).text`. */
typedef struct {
    char text[40];
} ShortText;

ShortText duration_text(Duration duration); /* "1h30m"; "none" for NO_LIMIT */
ShortText size_text(int64_t bytes);         /* "4G", "15.6G"; rounded down */

/* "2027-03-01 08:00:00", with the offset if that local time comes twice. */
ShortText instant_text(Time instant, GTimeZone *zone);
