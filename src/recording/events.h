/*
 * The blocks of samples and of intervals, written and read. Each row is stored as its difference
 * from what the block's earlier rows predict, so a coder is reset for each block.
 */
#pragma once

#include "base/table.h"
#include "recording/dictionary.h"

/* A zeroed one is reset. */
struct sample_coder {
	u64 time;
	u64 weights[2]; /* the last that was not a wait's own span: off and on the CPU */
};

void samples_put(struct sample_coder *coder, struct draft *draft, const struct sample *samples,
		 size_t count);

/* A wrong row sets the dictionary's `failed`. */
void samples_get(struct sample_coder *coder, struct dictionary *dictionary, struct block *block,
		 struct sample *samples, size_t count);

#define CODER_CPUS 256

struct thread_slot {
	u64 end;
	u64 replaced; /* when the next thread resumed on the CPU where this one last did */
	thread_id thread;
	u32 follower; /* the slot that last came after it on a CPU */
};

struct cpu_state {
	u64 clock;	   /* the latest end */
	u32 slot, resumed; /* of the last interval, and of the last runnable one */
};

struct interval_coder {
	/* The block's threads in order of appearance, after a slot 0 that stands for thread 0. */
	ARRAY(struct thread_slot) slots;
	struct cpu_state cpus[CODER_CPUS];
	u64 newest_thread, newest_start;
	struct table slot_of_thread;	   /* for writing */
	ARRAY(struct state_totals) totals; /* of the intervals that were read last */
};

/* Also makes a zeroed one ready. */
void interval_coder_reset(struct interval_coder *coder);
void interval_coder_free(struct interval_coder *coder);

void intervals_put(struct interval_coder *coder, struct draft *draft,
		   const struct interval *intervals, size_t count);
void intervals_get(struct interval_coder *coder, struct dictionary *dictionary, struct block *block,
		   struct interval *intervals, size_t count);
