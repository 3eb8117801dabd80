/* Turns kernel addresses into named stacks, less the frames of taking them. Used by one thread. */
#pragma once

#include "capture/parcel.h"
#include "profile/stream.h"

struct kernel_stack {
	stack_id id;
	u8 reason; /* enum wait_reason, if it is a blocked thread's */
	bool whole;
	bool in_interrupt; /* for a waker; the frames that were interrupted are then left out */
};

struct kernel_stacks;

/* Reads the symbols in the background. `path` is borrowed; NULL means the running kernel's. */
struct kernel_stacks *kernel_stacks_create(struct profile *profile, const char *path);
void kernel_stacks_destroy(struct kernel_stacks *stacks);

/* Waits for the symbols. It fails only for a file that the user gave. */
int kernel_stacks_ready(struct kernel_stacks *stacks, struct error *error);

struct kernel_stack kernel_stacks_resolve(struct kernel_stacks *stacks,
					  const struct stack_record *record);
void kernel_stacks_note_program(struct kernel_stacks *stacks, const struct ksymbol_record *record);
