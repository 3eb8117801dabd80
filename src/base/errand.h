/*
 * Runs a job that may block for ever on another thread, and gives up on it at a deadline.
 * Reading a process's memory or /proc files can block on the very hang that is being diagnosed.
 * Used by one thread. A zeroed struct is ready.
 */
#pragma once

#include "base/base.h"

struct errands {
	struct runner *runner;
	unsigned abandoned;
};

typedef void errand_step(void *job);

/*
 * True if `work` finished in time. If not, the job is no longer the caller's: `discard` gets it
 * whenever the work returns. So the job must own all that the work touches.
 */
bool errand_run(struct errands *errands, errand_step *work, errand_step *discard, void *job);

/* The same on a thread that runs nothing else, so that the work may change its identity. */
bool errand_run_alone(errand_step *work, errand_step *discard, void *job, u64 deadline);

void errands_free(struct errands *errands);
