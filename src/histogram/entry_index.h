/*
 * Finds the entries of a list by their keys. They are looked up many at a time, since a long list
 * is mostly out of the cache. A zeroed index is empty. Used by one thread.
 */
#pragma once

#include "histogram/snapshot.h"

#define ENTRY_BATCH 64

struct entry_index {
	struct entry_slot *slots;
	size_t slot_count;
};

void entry_index_free(struct entry_index *index);

/*
 * Gives the index of each of up to ENTRY_BATCH keys. A new one gets an entry with a zeroed
 * tally.
 */
void entry_index_find(struct entry_index *index, entry_list *list, const struct entry_key *keys,
		      size_t count, u32 *indexes);
