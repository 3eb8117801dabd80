/* Sets of half-open time ranges. A zeroed set restricts nothing. */
#pragma once

#include "base/array.h"

struct range {
	u64 from, to;
};

struct ranges {
	bool restricts; /* even with no range, which then leaves no time at all */
	ARRAY(struct range) list;
};

void ranges_free(struct ranges *ranges);

/* In any order; call ranges_tidy before searching. */
void ranges_add(struct ranges *ranges, u64 from, u64 to);
void ranges_tidy(struct ranges *ranges);

/* Finds the first stretch of `within` that lies in all the sets. */
bool ranges_first_common(const struct ranges *const *sets, size_t count, struct range within,
			 struct range *out);
