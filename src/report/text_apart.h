/*
 * A section of the text report that is written meanwhile, on a thread with a labeler of its own.
 * Each such section walks every stack, which is nearly all that a large report costs.
 */
#pragma once

#include <pthread.h>

#include "report/text.h"

typedef void section_writer(struct page *page, const struct selection *selection);

struct section_apart {
	section_writer *write;
	const struct selection *selection; /* borrowed until the end */
	struct report report;
	size_t lines_before;
	pthread_t thread;
	bool has_thread;
	char *text;
};

/* The section sees as many lines above it as the page has now. */
void section_begin(struct section_apart *section, const struct page *page, section_writer *write,
		   const struct selection *selection);

/* Puts it on the page. One that is zeroed is nothing. */
void section_end(struct section_apart *section, struct page *page);
