/* Entries as the stacks of texts that flame graphs show. */
#pragma once

#include "histogram/paths.h"
#include "report/report.h"

/*
 * Adds a path of text ids for each entry: the process, with --threads the thread, the frames from
 * the root, a wait's state, and if asked its waker, with frames from the innermost.
 */
void report_add_stacks(const struct report *report, const entry_list *entries, bool wakers,
		       struct path_set *set);

/* The waking thread's name, "interrupt", or NULL if no waker is known. */
const char *report_waker_name(const struct report *report, const struct entry_key *key);
