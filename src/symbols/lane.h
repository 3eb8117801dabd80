/*
 * The namer's side of symbols/protocol.h: puts questions to one worker, opens the files that it
 * wants, and replaces it when it dies. One thread uses a lane; any may cancel it.
 */
#pragma once

#include <pthread.h>

#include "symbols/downloads.h"
#include "symbols/job.h"

/* What all lanes share, and none changes. */
struct lane_setup {
	struct nursery *nursery;
	struct downloads *downloads; /* or NULL */
	int our_root, symfs;	     /* the latter may be -1 */
	u64 patience;
};

struct lane {
	const struct lane_setup *setup;
	pthread_mutex_t lock; /* for changing `worker` and `cancelled` */
	struct worker worker;
	bool cancelled;
};

void lane_init(struct lane *lane, const struct lane_setup *setup);
void lane_deinit(struct lane *lane);

/* Starts the worker ahead of need. */
int lane_prepare(struct lane *lane);
void lane_run(struct lane *lane, struct job *job);

/* Makes the running job, and every later one, end soon. */
void lane_cancel(struct lane *lane);
