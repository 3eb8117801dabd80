/* Entries collapsed by sort keys into the rows of a table, heaviest first. */
#pragma once

#include "histogram/snapshot.h"
#include "histogram/sort_keys.h"
#include "profile/label.h"

struct row {
	text_id cells[SORT_KEY_COUNT]; /* by enum sort_key; 0 for a key that is not in use */
	struct tally self;	       /* of the stacks that end here */
	u64 total;		       /* of those that pass here, each counted once */
	u64 running_self, running_total;
	u64 time_by_length[LENGTH_CLASSES]; /* of the waits in `self` */
	u64 time_by_reason[REASON_COUNT];   /* the same; REASON_NONE is runnable after a wake */
	text_id caller;			    /* that accounts for most of `self`, or 0 */
	u64 caller_weight;
};

typedef ARRAY(struct row) row_list;

/* By self time, then by total. */
row_list rows_collapse(struct labeler *labeler, const entry_list *entries,
		       const struct sort_keys *keys);

/* Chooses the frames that an entry is counted under. Embed it, and use container_of. */
struct stack_reader {
	/* Appends them, from the root. */
	void (*read)(struct stack_reader *reader, const struct entry_key *key, label_list *out);
};

/* The same, with the reader's frames in place of whole stacks. */
row_list rows_collapse_with(struct labeler *labeler, const entry_list *entries,
			    const struct sort_keys *keys, struct stack_reader *reader);
