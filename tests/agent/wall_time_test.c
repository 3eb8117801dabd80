#include "agent/wall_time.h"
#include "base/clock.h"
#include "support/recorded.h"

#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static u64 by_date(const char *text)
{
	return *text ? strtoull(shell_ok("date -d '%s' +%%s%%N", text), NULL, 10) : NEVER;
}

static struct wall_time parsed(const char *text, u64 now)
{
	struct wall_time time = { 0 };
	struct error error;

	cr_assert(!*text || !wall_time_parse(text, now, &time, &error), "%s", text);
	return time;
}

/* The recordings reach over the night in which the clocks go forward. */
Test(wall_time, times_mean_what_date_says_they_do)
{
	static const struct {
		const char *since, *until, *from, *to;
	} cases[] = {
		{ "03:12", NULL, "2027-03-28 03:12", "2027-03-28 03:13" },
		{ "3:12:30", NULL, "2027-03-28 03:12:30", "2027-03-28 03:12:31" },
		{ "03:12:30.25", NULL, "2027-03-28 03:12:30.25", "2027-03-28 03:12:30.26" },
		{ "23:00", NULL, "2027-03-27 23:00", "2027-03-27 23:01" },
		{ "03:12 utc", NULL, "2027-03-28 03:12 UTC", "2027-03-28 03:13 UTC" },
		{ "2027-03-28", NULL, "2027-03-28", "2027-03-29" },
		{ "2027-03-27T10:00:00Z", NULL, "2027-03-27 10:00 UTC", "2027-03-27 10:00:01 UTC" },
		{ "2027-03-27 10:00-05:00", NULL, "2027-03-27 15:00 UTC", "2027-03-27 15:01 UTC" },
		{ "@1806200000", NULL, "@1806200000", "@1806200001" },
		{ "23:00", "04:00", "2027-03-27 23:00", "2027-03-28 04:00" },
		{ "08:00", "10:00", "2027-03-28 08:00", "2027-03-28 10:00" },
		{ "08:00", "2027-03-27 10:00", "2027-03-27 08:00", "2027-03-27 10:00" },
		{ "10m ago", "", "2027-03-28 08:50", "" },
		{ "", "08:00", "@0", "2027-03-28 08:00" },
	};

	setenv("TZ", ZONE, 1);
	tzset();

	struct range known = { by_date("2027-03-26 12:00"), by_date("2027-03-28 09:00") };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct wall_time since = parsed(cases[i].since, known.to);
		struct wall_time until = parsed(cases[i].until ?: "", known.to);
		struct range range = wall_time_range(&since, cases[i].until ? &until : NULL, known);

		cr_assert(range.from == by_date(cases[i].from) && range.to == by_date(cases[i].to),
			  "case %zu is %s", i, wall_time_describe(range));
	}
}

Test(wall_time, what_is_no_time_is_refused_with_an_example)
{
	const char *wrong[] = {
		"", "3", "25:00", "03:61", "2027-02-30", "03:12 pm", "@", "ago", "Z"
	};
	struct error error;

	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		cr_assert(wall_time_parse(wrong[i], 0, &(struct wall_time){ 0 }, &error), "%s",
			  wrong[i]);
		assert_contains(error.message, "like 03:12");
	}
}
