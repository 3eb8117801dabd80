/* Wall-clock times as users type and read them. They are on CLOCK_REALTIME, in the local zone. */
#pragma once

#include <time.h>

#include "base/error.h"
#include "view/ranges.h"

/* A zeroed one was not given. */
struct wall_time {
	u64 precision; /* "03:12" is a minute long, and "2027-01-02" a day */
	bool has_date, has_zone;
	struct tm fields;
	u64 fraction; /* of a second */
};

/* Also "@SECONDS" since 1970, and "10m ago", which counts back from `now`. */
int wall_time_parse(const char *text, u64 now, struct wall_time *out, struct error *error);

/*
 * The range between two times, or with `until` NULL, all of the time `since` names. A start without
 * a date is the latest that begins before `known` ends, and an end is the first after the start.
 */
struct range wall_time_range(const struct wall_time *since, const struct wall_time *until,
			     struct range known);

/* "2027-01-02 03:12:00 to 03:13:00 CET", for the caller to free. */
char *wall_time_describe(struct range range);
