/*
 * One stretch of the agent's profile: a process with a session, whose stream it cuts into windows.
 * A session's dictionary only grows, so the agent stays flat by ending one stretch and beginning
 * the next at the same instant.
 */
#pragma once

#include "agent/child.h"
#include "agent/windows.h"

struct stretch_plan {
	const struct agent_options *options;
	struct window_grid grid;
	u64 not_before; /* or 0 */
};

/* Takes a struct stretch_plan. */
child_main stretch_main;

/* The time on the clock of the profile. */
u64 stretch_now(void);
/* CLOCK_REALTIME less that clock. */
s64 stretch_realtime_offset(void);
