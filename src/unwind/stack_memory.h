/*
 * The stack memory that a walk reads: pages that BPF copied, or, for a thread that is still
 * waiting, the process itself. These bytes go no further than the walk. A zeroed struct is empty.
 */
#pragma once

#include "base/errand.h"
#include "process/tracker.h"

struct stack_memory {
	ARRAY(const struct page_record *) pages; /* borrowed */
	const struct note *notes;		 /* borrowed; NULL if none came */
	/* For reading a live thread. */
	struct errands *errands;
	struct code_user *user;
	u32 tid;
	u64 fetched_from, fetched_size;
	/* Most waiting stacks fit. Reading far beyond one would fault in memory for nothing. */
	u8 fetched[2 * COPIED_PAGE];
};

void stack_memory_free(struct stack_memory *memory);

/* Forgets the pages, and the live thread. */
void stack_memory_reset(struct stack_memory *memory);
void stack_memory_follow(struct stack_memory *memory, struct errands *errands,
			 struct code_user *user, u32 tid);

bool stack_memory_read(struct stack_memory *memory, u64 address, u64 *word);
/* Returns how many bytes there were, up to the first that is missing. */
size_t stack_memory_copy(struct stack_memory *memory, u64 address, void *out, size_t size);
