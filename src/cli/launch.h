/*
 * A command that is forked at once and runs only when released, so that it inherits the caller's
 * signal handling and limits as they were, and is profiled from its first instruction.
 */
#pragma once

#include "base/error.h"

struct launch {
	pid_t pid; /* 0 if there is none */
	int pidfd; /* readable once it has exited */
	int line;  /* a socket: the go-ahead one way, and why exec failed the other */
	const char *name;
};

#define NO_LAUNCH ((struct launch){ .pidfd = -1, .line = -1 })

int launch_prepare(struct launch *launch, char **argv, bool stdout_to_stderr, struct error *error);

/* Returns 0, or the status of a command that cannot run: 126 or 127. */
int launch_release(struct launch *launch, struct error *error);

/* Its status as a shell gives it, or -1 if it is still running. */
int launch_status(struct launch *launch);

/* Ends a command that is still running. */
void launch_end(struct launch *launch);
