/* Turns what the kernel says of threads' waits into their intervals, and emits those. */
#pragma once

#include "order/merge.h"
#include "resolve/threads.h"

/* Takes switch events from the front of these entries, and returns how many: at least one. */
size_t account_switches(struct threads *threads, const struct merge_entry *entries, size_t count);

void account_totals(struct threads *threads, const struct totals_record *record);

/* False if the record was copied in the middle of a switch. It then counts for nothing. */
bool account_thread(struct threads *threads, struct thread *thread,
		    const struct thread_record *record);
