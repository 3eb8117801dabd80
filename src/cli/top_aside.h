/*
 * Keeps a launched command away from the terminal that top draws on. It reads /dev/null instead,
 * and the end of what it prints is kept for afterwards. What was redirected stays so.
 */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "base/error.h"

struct aside {
	int saved[3]; /* our own standard descriptors, or -1 */
	int pipe;
	pthread_t reader;
	bool is_reading, has_dropped;
	byte_array kept;
};

#define NO_ASIDE ((struct aside){ .saved = { -1, -1, -1 }, .pipe = -1 })

/* Fork the command between these two. The second starts a thread. */
int aside_divert(struct aside *aside, struct error *error);
void aside_restore(struct aside *aside);

/* Prints what was kept, and frees everything. */
void aside_end(struct aside *aside);
