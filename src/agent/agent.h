/*
 * The agent's supervisor. It keeps one stretch running (see stretch.h), replaces it when it is old
 * or has failed, and hands each window to the keeper and to the pusher.
 */
#pragma once

#include "agent/options.h"

/*
 * Returns after the duration, or after SIGINT, SIGTERM or SIGHUP, with the last window handed on.
 * It forks, so the caller must have no threads.
 */
int agent_run(const struct agent_options *options, struct error *error);
