/* Turns the kernel's records, taken in order, into the profile stream. Used by one thread. */
#pragma once

#include "resolve/intake.h"
#include "resolve/kernel_stacks.h"
#include "resolve/threads.h"
#include "resolve/user_stacks.h"

/* Its owner fills in the pointers, and those of its parts. */
struct resolver {
	struct profile *profile;
	struct capture *capture;
	struct tracker *tracker;
	struct errands *errands;
	struct kernel_stacks *kernel_stacks;
	struct user_stacks user_stacks;
	struct threads threads;
	struct emitter emitter;
	struct stack_memory memory;
	/* Pages and notes, all of one time, awaiting their stacks. */
	ARRAY(const struct record *) enclosures;
	bool wants_census; /* to confirm the stacks of open waits, or for totals that were torn */
};

void resolver_deinit(struct resolver *resolver);

/* Resolves every record up to the intake's horizon. */
void resolver_drain(struct resolver *resolver, struct intake *intake);
