#include "agent/wall_time.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/parse.h"

static u64 to_realtime(const struct wall_time *time, int days_later)
{
	struct tm fields = time->fields;

	fields.tm_mday += days_later;
	fields.tm_isdst = -1;

	s64 seconds = time->has_zone ? timegm(&fields) - time->fields.tm_gmtoff : mktime(&fields);

	return CLAMP(seconds, 0, (s64)(INT64_MAX / SECOND)) * SECOND + time->fraction;
}

static struct wall_time from_realtime(u64 time)
{
	struct wall_time exact = { SECOND, true, true, .fraction = time % SECOND };

	gmtime_r(&(time_t){ time / SECOND }, &exact.fields);
	return exact;
}

/* Steps over what matches. */
static bool take(const char **at, const char *format, struct tm *fields)
{
	struct tm tried = *fields;
	const char *rest = strptime(*at, format, &tried);

	if (rest) {
		*at = rest;
		*fields = tried;
	}
	return rest;
}

static bool parse_calendar(const char *at, struct wall_time *time)
{
	struct tm *fields = &time->fields;

	time->has_date = take(&at, "%Y-%m-%d", fields);
	time->precision = time->has_date ? DAY : 0;
	at += time->has_date && *at == 'T';
	if (take(&at, "%H:%M", fields))
		time->precision = take(&at, ":%S", fields) ? SECOND : MINUTE;
	if (time->precision == SECOND && *at == '.')
		for (at++; isdigit((u8)*at) && time->precision > 1; at++)
			time->fraction += (*at - '0') * (time->precision /= 10);
	time->has_zone = take(&at, " UTC", fields) || take(&at, " %z", fields);

	struct tm normal = *fields;

	timegm(&normal);
	return time->precision && !at[strspn(at, " ")] &&
	       (!time->has_date || normal.tm_mon == fields->tm_mon);
}

int wall_time_parse(const char *text, u64 now, struct wall_time *out, struct error *error)
{
	auto_free char *word = xstrdup(text);
	char *ago = strcasestr(word, " ago");
	struct wall_time time = { 0 };
	u64 length;

	for (char *letter = word; *letter; letter++)
		*letter = (char)toupper((u8)*letter);
	if (ago && !ago[strlen(" ago")])
		*ago = '\0';
	if (*text == '@' && !parse_duration(text + 1, &length, error))
		time = from_realtime(length);
	else if (ago && !parse_duration(word, &length, error))
		time = from_realtime(now - MIN(now, length));
	else if (ago || !parse_calendar(word, &time))
		return fail(error, EINVAL,
			    "'%s' is not a time of day; write it like 03:12, '2027-01-02 03:12:30' "
			    "or '10m ago'",
			    text);
	*out = time;
	return 0;
}

/* Gives it the date on which it last came before `limit`. */
static struct wall_time last_before(struct wall_time time, u64 limit)
{
	struct tm today = from_realtime(limit).fields;

	time.fields.tm_year = today.tm_year;
	time.fields.tm_mon = today.tm_mon;
	time.fields.tm_mday = today.tm_mday + 1; /* in the zones that are ahead */
	for (int tries = 0; tries < 3 && to_realtime(&time, 0) >= limit; tries++)
		time.fields.tm_mday--;
	return time;
}

struct range wall_time_range(const struct wall_time *since, const struct wall_time *until,
			     struct range known)
{
	struct range range = { 0, NEVER };
	u64 limit = until && until->has_date ? to_realtime(until, 0) : known.to;
	struct wall_time start = since->has_date ? *since : last_before(*since, limit);

	if (since->precision)
		range.from = to_realtime(&start, 0);
	if (!until) {
		range.to = since->precision == DAY ? to_realtime(&start, 1) :
						     range.from + since->precision;
	} else if (until->has_date) {
		range.to = limit;
	} else if (until->precision) {
		u64 after = since->precision ? range.from : MAX(known.from + DAY, known.to) - DAY;
		struct wall_time day_before = last_before(*until, after + 1);

		range.to = to_realtime(&day_before, 1);
	}
	return range;
}

char *wall_time_describe(struct range range)
{
	char from[64], to[64];
	struct tm first, last;

	localtime_r(&(time_t){ range.from / SECOND }, &first);
	localtime_r(&(time_t){ howmany(range.to, SECOND) }, &last);
	strftime(from, sizeof(from), "%F %T", &first);
	strftime(to, sizeof(to),
		 first.tm_year == last.tm_year && first.tm_yday == last.tm_yday ? "%T %Z" :
										  "%F %T %Z",
		 &last);
	return xasprintf("%s to %s", from, to);
}
