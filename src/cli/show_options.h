/* The "what to show" options, as parsed. */
#pragma once

#include <argp.h>

#include "report/report.h"

struct destination {
	const char *path;
	const struct format *format;
};

/* Strings are borrowed from the command line. A zeroed one holds the defaults. */
struct show_options {
	const char *default_recording;		/* set before parsing */
	ARRAY(struct destination) destinations; /* at least one, once parsed */
	const struct format *format;
	struct report_options report;
	struct label_options labels;
	bool user_only, kernel_only;
	const char *symfs, *kallsyms;
};

/* An option group whose input is a struct show_options. */
extern const struct argp show_argp;

/* Stands in the place of a format. It has no writer, since it is written as the stream goes. */
extern const struct format recording_format;

void show_options_free(struct show_options *options);

/* If the descriptor is a terminal, gives the report its width and, unless unwanted, colour. */
void fit_to_terminal(struct report *report, int fd);

#define MOST_PICKED_OPTIONS 12

/* The part of these options that top or annotate has a use for. */
struct picked_options {
	struct argp argp; /* an option group whose input is a struct show_options */
	struct argp_option list[MOST_PICKED_OPTIONS + 2];
};

/* By their long names, which end with NULL. */
void pick_show_options(struct picked_options *picked, const char *const *names);
