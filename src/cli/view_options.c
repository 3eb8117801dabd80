#include "cli/view_options.h"

#include "cli/commands.h"
#include "view/view.h"

#define FIRST_KEY 0x700

/* An option's key is FIRST_KEY plus its place here. */
static const struct argp_option options[] = {
	{ .doc = "Filters (values of one field are alternatives, and exclude wins):", .group = 11 },
	{ "mode", FIRST_KEY + 1, "MODE", 0, "on-cpu, off-cpu, on-off-cpu or mixed-on-off-cpu" },
	{ "state", FIRST_KEY + 2, "LIST", 0,
	  "Only waits that are sleeping, uninterruptible, stopped, blocked (those three) or "
	  "runnable" },
	{ "min-wait", FIRST_KEY + 3, "TIME", 0, "Only waits at least this long, such as 10ms" },
	{ "max-wait", FIRST_KEY + 4, "TIME", 0, "Only waits at most this long" },
	{ "include-pid", FIRST_KEY + 5, "LIST", 0, "Only these processes" },
	{ "exclude-pid", FIRST_KEY + 6, "LIST", 0, "Not these processes" },
	{ "include-tid", FIRST_KEY + 7, "LIST", 0, "Only these threads" },
	{ "exclude-tid", FIRST_KEY + 8, "LIST", 0, "Not these threads" },
	{ "include-process-name", FIRST_KEY + 9, "REGEX", 0, "Only processes so named" },
	{ "exclude-process-name", FIRST_KEY + 10, "REGEX", 0, "Not processes so named" },
	{ "include-thread-name", FIRST_KEY + 11, "REGEX", 0, "Only threads so named" },
	{ "exclude-thread-name", FIRST_KEY + 12, "REGEX", 0, "Not threads so named" },
	{ "include-function", FIRST_KEY + 13, "REGEX", 0, "Only stacks with such a function" },
	{ "exclude-function", FIRST_KEY + 14, "REGEX", 0, "Not stacks with such a function" },
	{ "cpu", FIRST_KEY + 15, "LIST", 0, "Only these CPUs, such as 0,2-3" },
	{ "time", FIRST_KEY + 16, "FROM,TO", 0,
	  "Only this time, counted from the profile's start; either end may be left out" },
	{ "filter-file", FIRST_KEY + 17, "FILE", 0, "Time ranges in simpleperf's filter format" },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct error error;

	if (key <= FIRST_KEY || key >= FIRST_KEY + (int)COUNT_OF(options) - 1)
		return ARGP_ERR_UNKNOWN;
	if (view_set(state->input, options[key - FIRST_KEY].name, value, &error))
		argp_failure(state, EXIT_USAGE, 0, "%s", error.message);
	return 0;
}

const struct argp view_argp = { options, parse_option };
