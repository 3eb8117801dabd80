/* Turns a record's user stack into the profile's frames, and has new ones named. */
#pragma once

#include "runtimes/runtimes.h"
#include "symbols/namer.h"

struct user_stacks {
	struct profile *profile;
	struct namer *namer;
	struct lessons *lessons;
	struct runtimes *runtimes;
	/* The last stack. */
	struct user_stack walked;
	struct runtime_stack shown;
};

/* `process` is NULL if it is not known. */
stack_id user_stacks_resolve(struct user_stacks *stacks, struct process *process,
			     const struct stack_record *record, struct stack_memory *memory);

/* The frame that names the global at this address, if it may be one; else FRAME_NONE. */
frame_id user_stacks_global(struct user_stacks *stacks, const struct process *process, u64 address);

void user_stacks_close_file(struct user_stacks *stacks, struct code_file *file);
