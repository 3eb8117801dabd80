/* The "what to profile" half of a command. */
#pragma once

#include <argp.h>

#include "resolve/session.h"

struct target_options {
	struct session_options session;
	bool all;
	char **command; /* NULL if there is none */
};

/* An option group whose input is a struct target_options, with on_cpu and off_cpu already set. */
extern const struct argp target_argp;

void target_options_free(struct target_options *options);

/* Whether the command is what is profiled, rather than only the timer. */
bool target_is_command(const struct target_options *options);

/* A short phrase, such as "pid 12", for the caller to free. */
char *target_describe(const struct target_options *options);
