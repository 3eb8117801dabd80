/*
 * Entries in a tenth of their size: each is stored as its differences from the one before. They are
 * written once and read in the same order. A zeroed set is empty. Used by one thread.
 */
#pragma once

#include "histogram/snapshot.h"

#define PACKED_FIELDS 16

struct packed_entries {
	ARRAY(byte_array) chunks;
	size_t count;
	u64 fields[PACKED_FIELDS]; /* of the last entry */
};

struct packed_reader {
	struct packed_entries *from;
	bool consumes; /* frees each chunk as it leaves it */
	size_t chunk, offset;
	u64 fields[PACKED_FIELDS];
};

void packed_free(struct packed_entries *packed);
void packed_append(struct packed_entries *packed, const struct entry *entry);
size_t packed_size(const struct packed_entries *packed);

/* False at the end. */
bool packed_read(struct packed_reader *reader, struct entry *out);
