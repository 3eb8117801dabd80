/*
 * Unprivileged processes that parse hostile files. A worker runs as nobody, with no capability,
 * capped memory, and no descriptor but its channel and those that it is sent.
 *
 * Workers are forked from a nursery, which is started before anything is captured, so that none
 * of them inherits other programs' stack bytes. All die with the process that started it.
 */
#pragma once

#include "base/error.h"

struct nursery;

struct worker {
	int channel; /* see base/channel.h; -1 when stopped */
	int pidfd;
};

#define WORKER_STOPPED ((struct worker){ .channel = -1, .pidfd = -1 })

/* Runs in the worker, which exits when it returns. */
typedef void worker_main(int channel);

int nursery_create(struct nursery **out, struct error *error);
void nursery_destroy(struct nursery *nursery);

/* Any thread may call this. */
int worker_start(struct nursery *nursery, worker_main *run, struct worker *out);

/* A worker starts at a high priority. One that a capture does not wait for gives that up. */
void worker_slow_down(void);

/* Kills the worker, if it runs, without waiting for it. */
void worker_stop(struct worker *worker);
