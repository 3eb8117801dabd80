/*
 * Judges waits by their whole length. A long wait comes in parts that know only its length so far,
 * so its parts are held until the verdict is certain. Used by one thread.
 */
#pragma once

#include "base/table.h"
#include "profile/stream.h"

struct wait_judge {
	const struct profile *profile;
	u64 shortest, longest;
	bool joins; /* holds every wait to its end, and makes one sample of its parts */
	void (*accept)(struct wait_judge *judge, const struct sample *part);
	struct table held; /* by thread serial */
};

void wait_judge_add(struct wait_judge *judge, const struct sample *part);

/* Judges the waits that have not ended by their length so far. */
void wait_judge_finish(struct wait_judge *judge);

/* Forgets them instead. */
void wait_judge_clear(struct wait_judge *judge);
