#include "agent/window_name.h"

#include "base/clock.h"

#define TIME_FORMAT "%Y%m%dT%H%M%S."

char *window_name(u64 start)
{
	char text[32];

	strftime(text, sizeof(text), TIME_FORMAT,
		 gmtime_r(&(time_t){ start / SECOND }, &(struct tm){ 0 }));
	return xasprintf("%s%03uZ.bprof", text, (unsigned)(start % SECOND / MILLISECOND));
}

u64 window_name_start(const char *name)
{
	struct tm date = { 0 };
	const char *rest = strptime(name, TIME_FORMAT, &date);

	if (!rest)
		return 0;

	u64 start = timegm(&date) * SECOND + strtoul(rest, NULL, 10) * MILLISECOND;
	auto_free char *proper = window_name(start);

	return strcmp(name, proper) != 0 ? 0 : start;
}
