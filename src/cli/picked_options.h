/* The part of the "what to show" options that top and annotate have a use for. */
#pragma once

#include "cli/show_options.h"

#define MOST_PICKED_OPTIONS 12

struct picked_options {
	struct argp argp; /* an option group whose input is a struct show_options */
	struct argp_option list[MOST_PICKED_OPTIONS + 2];
};

/* By their long names, which end with NULL. */
void pick_show_options(struct picked_options *picked, const char *const *names);
