#include "order/timeline.h"

_Static_assert((int)KERNEL_RUNNABLE == STATE_RUNNABLE && (int)KERNEL_STOPPED == STATE_STOPPED,
	       "the kernel's states are the profile's");

/* The part of the open wait that was spent in a state, and has been accounted for already. */
static u64 open_time(const struct timeline *timeline, enum thread_state state)
{
	const struct wait *open = &timeline->open;
	u64 woken_at = MIN(open->woken_at, timeline->accounted_until);

	if (!timeline->in_wait)
		return 0;
	if (state == STATE_RUNNABLE)
		return timeline->accounted_until - woken_at;
	return state == open->state ? woken_at - open->left_at : 0;
}

static struct state_totals new_totals(const struct timeline *timeline,
				      const struct wait_totals *summed)
{
	const struct wait_totals *taken = &timeline->taken;
	u64 rest = summed->until - timeline->accounted_until;
	u32 switches = summed->switches - taken->switches;
	struct state_totals totals = {
		.switches = MIN(switches - (switches && timeline->in_wait), rest),
		/* If it has not changed, it was in the stretch before. */
		.longest_wait = summed->longest == taken->longest ? 0 : summed->longest,
	};

	/* A census may have put a moment of the open wait in another state than the kernel did. */
	for (unsigned state = STATE_STOPPED; state >= STATE_RUNNABLE; state--) {
		u64 time =
			summed->time[state - STATE_RUNNABLE] - taken->time[state - STATE_RUNNABLE];

		time -= MIN(time, open_time(timeline, state));
		rest -= totals.time[state] = MIN(time, rest);
	}
	totals.time[STATE_RUNNING] = rest;
	return totals;
}

bool timeline_take_totals(struct timeline *timeline, const struct wait_totals *summed,
			  struct interval *stretch, struct state_totals *totals)
{
	int32_t waits = summed->waits - timeline->taken.waits;
	int32_t passed = summed->next_wait - timeline->next_wait;
	bool adds_time = passed > 0 && summed->until > timeline->accounted_until;

	if (waits <= 0)
		return false;
	if (adds_time) {
		*totals = new_totals(timeline, summed);
		timeline_extend(timeline, stretch, summed->until, STATE_LOST, 0);
		stretch->totals = waits == passed ? totals : NULL;
	}
	if (passed > 0) {
		timeline->next_wait = summed->next_wait;
		timeline->in_wait = false;
	}
	timeline->taken = *summed;
	return adds_time;
}
