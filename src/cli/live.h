/*
 * A live profile as a command runs it: its target, the command that it may launch, and the signals
 * that end it. For one thread, which calls these in the order in which they stand.
 */
#pragma once

#include "cli/launch.h"
#include "cli/target_options.h"

struct live {
	struct target_options target; /* the input of target_argp */
	struct profile *profile;
	struct launch launch;
	struct nursery *nursery;
	struct session *session;
	int signal_fd;	 /* readable after SIGINT, SIGTERM or SIGHUP */
	int stop_fd;	 /* after those, or the command's exit */
	int exit_status; /* the command's */
};

void live_init(struct live *live, bool on_cpu, bool off_cpu);

/*
 * After parsing: describes the run in the profile, forks, and blocks the ending signals. Call it
 * while there are no other threads, and nothing open that the command must not inherit.
 */
int live_prepare(struct live *live, int argc, char **argv, bool command_output_to_stderr,
		 struct error *error);

/* Starts the profile, and then the command. Returns 0, or the status to exit with. */
int live_start(struct live *live, struct error *error);

/* Feeds the sink until a signal, the duration's end or the target's, and ends the command. */
int live_capture(struct live *live, struct sink *sink, struct error *error);

/* Waits for the last names, unless another signal comes, and ends the stream. */
int live_finish(struct live *live, struct error *error);

/* Returns the status to exit with: `status` unless that is 0, and then the command's. */
int live_deinit(struct live *live, int status);
