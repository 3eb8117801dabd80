/* Shows a function's time by source line and by instruction. It forks, so have no other threads. */
#pragma once

#include "annotate/source.h"
#include "report/report.h"

struct annotate_options {
	const char *function;
	const char *symfs, *source_folder; /* or NULL */
	bool full;			   /* leave out no line, instruction or copy */
	user_list users; /* who made the recording or asked for this: see source_read */
};

/* Fails only if no function is found. What cannot be shown of one is explained in its place. */
int annotate(FILE *out, const struct report *report, const struct annotate_options *options,
	     struct error *error);
