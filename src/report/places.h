/* Entries collapsed by group of threads, reason, lock, and the program's own nearest frames. */
#pragma once

#include "report/groups.h"

struct place {
	u32 group;
	struct tally tally;
	u64 time_by_length[LENGTH_CLASSES];
	u32 first, last; /* entries; the first is the heaviest */
};

struct places {
	ARRAY(struct place) list; /* by group, then heaviest first */
	u32 *next_entry;	  /* of the same place; 0 after its last */
};

struct places places_find(const struct report *report, struct sites *sites,
			  const struct groups *groups);
void places_free(struct places *places);

/* In the chain. Time in a library is put down to the program's function, but for system calls. */
size_t place_first_frame(const struct sites *sites, const struct entry_key *key);

/* After the last of the frames that tell places apart. */
size_t place_telling_end(const struct sites *sites, const struct entry_key *key);

/* 0 unless the lock has a name. */
text_id place_lock(const struct report *report, const struct entry_key *key);

/* Something that some of a place's entries have in common, and their weight. */
struct vote {
	u32 choice[2];
	u64 weight;
	const struct entry *heaviest;
	bool several_wakers;
};

/* What takes a second look at a place's entries, and so is found only for those that are shown. */
struct place_details {
	size_t shared_frames; /* of the first entry's chain, by nine tenths of the weight */
	u32 threads;
	struct vote line; /* source and line, in the program's innermost frame */
	struct vote owner;
	struct vote wakers[2]; /* name and function */
};

/* Leaves `sites` looking at the place's first entry. */
struct place_details place_examine(const struct report *report, struct sites *sites,
				   const struct places *places, const struct place *place);
