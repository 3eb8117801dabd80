/* The signals that ask a profile to end, SIGINT, SIGTERM and SIGHUP, and threads that take none. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/*
 * Blocks them, but for SIGHUP under nohup, and returns a signalfd for them or a negative errno.
 * Call it before any thread that could take one is started.
 */
int ending_signals_catch(struct error *error);
bool ending_signal_is_pending(void);

/* Signals are the caller's business, so this thread takes none. `name` may be NULL. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
