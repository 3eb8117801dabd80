/*
 * A live profile, from loading BPF to the last name: the source of a profile stream.
 * One thread makes all the calls, and the sink is called on it.
 */
#pragma once

#include "base/worker.h"
#include "capture/options.h"
#include "profile/stream.h"
#include "symbols/namer.h"

struct session_options {
	struct capture_options capture;
	struct namer_options names;
	const char *kallsyms; /* or NULL */
	u64 not_before;	      /* a later start than at once, on the clock of the profile; or 0 */
	u64 duration;	      /* or NEVER */
	bool live;	      /* report unfinished waits twice a second, not only at the end */
	/* Nothing will tell thousands of brief threads apart, so keep memory flat: see struct
	 * crowd. */
	bool crowds;
	struct column *cgroup_ids; /* gets each process's latest, as a u64 by its serial; or NULL */
};

struct session;

/* Says in the profile's `run` what a session with these options will capture. */
void session_describe(const struct session_options *options, struct profile *profile);

/* The profile starts as this returns. The options and the nursery must outlive the session. */
int session_start(const struct session_options *options, struct nursery *nursery,
		  struct profile *profile, struct session **out, struct error *error);

#define SESSION_WOKEN 1

/*
 * Feeds the sink until the duration is over or the listed processes have all gone. Returns
 * SESSION_WOKEN sooner if `wake_fd` is readable, and may then be called again.
 */
int session_run(struct session *session, struct sink *sink, int wake_fd, struct error *error);

/* Sets the end, to a time that has not passed yet. */
void session_end_at(struct session *session, u64 time);

/* Ends the profile now at the latest, and feeds the sink the rest. Call it after a failure too. */
int session_stop(struct session *session, struct error *error);

/* Waits for the last names, unless `interrupt_fd` becomes readable, and ends the stream. */
int session_finish(struct session *session, int interrupt_fd, struct error *error);

void session_destroy(struct session *session);
