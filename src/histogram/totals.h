/*
 * What the histogram engine has added up: one entry for each key. In a long run most are rarely
 * added to again, so they can be packed away. A zeroed set is empty. Used by one thread.
 */
#pragma once

#include "histogram/entry_index.h"
#include "histogram/packed.h"

struct totals {
	/* Since the last packing. */
	struct entry_index index;
	entry_list recent;
	ARRAY(float) freshness; /* of each: what decay has left of its latest sample */

	struct packed_entries packed; /* in order of key */
};

void totals_free(struct totals *totals);

/* At most ENTRY_BATCH at a time. */
void totals_add(struct totals *totals, const struct entry *entries, size_t count);

/* Takes time in proportion to all entries. */
void totals_pack(struct totals *totals);

/* As histogram_snapshot. */
struct snapshot totals_snapshot(struct totals *totals, const struct profile *profile, double keep);
