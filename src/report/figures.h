/* Numbers as people read them. Each is returned by value, and is at most 8 columns wide. */
#pragma once

#include "base/base.h"

struct figure {
	char text[32];
};

/* "13.9 s", "450 µs". */
struct figure figure_time(u64 nanoseconds);

/* "66%", "4.9%", "<0.1%", or "-" for nothing. */
struct figure figure_share(u64 part, u64 whole);

/* "815", "23k", "1.2M". */
struct figure figure_count(double count);

/* With a tilde in front, if it is an estimate. */
struct figure figure_estimate(struct figure figure, bool estimated);

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}
