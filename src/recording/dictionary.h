/* The blocks that hold a profile's dictionary and what is known of its run, written and read. */
#pragma once

#include "base/parse.h"
#include "recording/block.h"

/* How much of a profile has been written. A zeroed one has written nothing. */
struct dictionary_progress {
	size_t rows[BLOCK_SAMPLES];
	string_id metadata_values[MAX_REMARKS];
};

/*
 * Fills an empty draft with some of what is new, in an order in which nothing is used before it is
 * defined. False once nothing is left.
 */
bool dictionary_draft(struct dictionary_progress *progress, const struct profile *profile,
		      struct draft *draft);

void run_draft(const struct profile_run *run, bool finished, struct draft *draft);

/* A file's ids need not be the profile's: these map each kind of them. */
struct dictionary {
	struct profile *profile;
	number_list ids[BLOCK_THREADS + 1];
	bool failed; /* stays set once a row is wrong, as a cursor's does */
};

void dictionary_deinit(struct dictionary *dictionary);

static inline bool is_dictionary_block(u32 kind)
{
	return kind >= BLOCK_STRINGS && kind <= BLOCK_WARNINGS;
}

/* The profile's id for the file's. */
static inline u32 dictionary_id(struct dictionary *dictionary, enum block_kind kind, u64 stored)
{
	const number_list *ids = &dictionary->ids[kind];

	if (stored < ids->count)
		return ids->items[stored];
	dictionary->failed = true;
	return 0;
}

/*
 * Enters an unpacked block's next row in the profile. Returns the id of what it added, named or
 * described; for metadata, of the key. `previous` is zero at the start of a block.
 */
u32 dictionary_read_row(struct dictionary *dictionary, struct block *block, u64 *previous);

/* Sets all of `run` but its metadata and warnings, or fails and sets nothing. */
int run_read(struct block *block, struct profile_run *run, bool *finished);
