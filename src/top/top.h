/* Runs a browser on the terminal. */
#pragma once

#include <signal.h>

#include "top/browser.h"

/*
 * Blocks the signals that concern the terminal or would end the program, less those that are
 * ignored or blocked already, and returns them. Call it before there are other threads.
 */
sigset_t top_block_signals(void);

/*
 * Returns once the user quits, one of `signals` asks for that, the terminal is gone or a live feed
 * ends, with the terminal as it was. Any thread may run it.
 */
int top_run(struct browser *browser, const sigset_t *signals, struct error *error);
