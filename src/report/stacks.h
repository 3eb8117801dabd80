/* Entries as the stacks of texts that flame graphs show. */
#pragma once

#include "histogram/paths.h"
#include "report/report.h"

struct stack_namer {
	const struct report *report;
	bool wakers;
	text_id states[STATE_COUNT];
	id_map text_of_label;
};

void stack_namer_init(struct stack_namer *namer, const struct report *report, bool wakers);
void stack_namer_deinit(struct stack_namer *namer);

/*
 * Appends text ids: the process, with --threads the thread, the frames from the root, a wait's
 * state, and if asked its waker, with frames from the innermost.
 */
void stack_namer_add(struct stack_namer *namer, const struct entry_key *key, number_list *steps);

/* Such a path for each entry. */
void report_add_stacks(const struct report *report, const entry_list *entries, bool wakers,
		       struct path_set *set);

/* The waking thread's name, "interrupt", or NULL if no waker is known. */
const char *report_waker_name(const struct report *report, const struct entry_key *key);
