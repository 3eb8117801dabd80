#include "order/timeline.h"

_Static_assert((int)KERNEL_RUNNABLE == STATE_RUNNABLE && (int)KERNEL_STOPPED == STATE_STOPPED,
	       "the kernel's states are the profile's");

/* Accounts for the time up to `end`, if there is any, and returns the next free interval. */
static struct interval *extend(struct timeline *timeline, struct interval *out, u64 end, u8 state,
			       u16 cpu)
{
	if (end <= timeline->accounted_until)
		return out;
	*out = (struct interval){
		.start = timeline->accounted_until, .end = end, .cpu = cpu, .state = state
	};
	timeline->accounted_until = end;
	return out + 1;
}

size_t timeline_report(struct timeline *timeline, const struct wait *wait, u64 time, bool resumed,
		       struct interval out[MAX_INTERVALS_PER_REPORT])
{
	int32_t missed = wait->number - timeline->next_wait;
	bool running = wait->state == KERNEL_RUNNING;
	struct interval *next = out;

	if (missed < 0 || (!missed && running && timeline->in_wait))
		return 0;
	if (missed)
		timeline->in_wait = false;
	next = extend(timeline, next, running ? time : wait->left_at,
		      missed ? STATE_LOST : STATE_RUNNING, wait->cpu);
	if (!running && wait->state != KERNEL_DEAD) {
		struct interval *first = next;

		next = extend(timeline, next, wait->woken_at, wait->state, wait->cpu);
		next = extend(timeline, next, time, STATE_RUNNABLE, wait->cpu);
		if (next > first && !timeline->in_wait)
			first->flags = INTERVAL_SWITCHED_OUT;
		timeline->in_wait = !resumed && (timeline->in_wait || next > first);
		if (!resumed)
			timeline->open = *wait;
	}
	timeline->next_wait = wait->number + resumed;
	return next - out;
}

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
		extend(timeline, stretch, summed->until, STATE_LOST, 0);
		stretch->totals = waits == passed ? totals : NULL;
	}
	if (passed > 0) {
		timeline->next_wait = summed->next_wait;
		timeline->in_wait = false;
	}
	timeline->taken = *summed;
	return adds_time;
}
