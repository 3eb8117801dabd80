/* Each command is a main function. Its argv[0] is "bprof COMMAND". */
#pragma once

#include <argp.h>
#include <signal.h>

#include "base/error.h"

#define EXIT_USAGE 2
#define DEFAULT_RECORDING "profile.bprof"

int oncpu_main(int argc, char **argv);
int offcpu_main(int argc, char **argv);
int mixed_main(int argc, char **argv);
int record_main(int argc, char **argv);
int report_main(int argc, char **argv);
int top_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int annotate_main(int argc, char **argv);
int dump_main(int argc, char **argv);
int agent_main(int argc, char **argv);
int check_main(int argc, char **argv);

/* Exits with the error, and with the name of the option that has this key if there is one. */
static inline void refuse_option(struct argp_state *state, const struct argp_option *options,
				 int key, const struct error *error)
{
	for (; options->key || options->doc; options++)
		if (options->name && options->key == key)
			argp_failure(state, EXIT_USAGE, 0, "--%s: %s", options->name,
				     error->message);
	argp_failure(state, EXIT_USAGE, 0, "%s", error->message);
}

/* A closed pipe or a file size limit is then an error like any other. Call it after any launch. */
static inline void ignore_write_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}
