#include <criterion/criterion.h>

#include "order/timeline.h"
#include "support/random.h"

#define LIFE 20000

/* A thread's real state in each nanosecond, and what the timeline made of it. */
struct trial {
	u8 truth[LIFE], told[LIFE];
	struct timeline timeline;
	u64 told_until, switches;
};

static void tell(struct trial *trial, struct wait wait, u64 time, bool resumed)
{
	struct interval intervals[MAX_INTERVALS_PER_REPORT];
	size_t count = timeline_report(&trial->timeline, &wait, time, resumed, intervals);

	for (struct interval *interval = intervals; interval < intervals + count; interval++) {
		cr_assert(interval->start == trial->told_until && interval->end > interval->start);
		memset(trial->told + interval->start, interval->state,
		       interval->end - interval->start);
		trial->told_until = interval->end;
		trial->switches += interval->flags & INTERVAL_SWITCHED_OUT;
	}
}

/* Plays a random life, dropping `loss` in 100 reports and repeating some. Returns its waits. */
static u32 play(struct trial *trial, u64 seed, u64 loss)
{
	struct wait wait = { .state = KERNEL_RUNNING }, previous;
	u64 time = 0, previous_end = 0;

	*trial = (struct trial){ .timeline = timeline_from(0, &wait) };
	for (; time < LIFE - 200; wait.number++) {
		u64 ran = 1 + random_below(&seed, 50);

		if (!random_below(&seed, 5))
			tell(trial, (struct wait){ .number = wait.number }, time + ran / 2, false);
		wait.state = KERNEL_RUNNABLE + random_below(&seed, 4);
		wait.left_at = time + ran;
		wait.woken_at = wait.left_at +
				(wait.state == KERNEL_RUNNABLE ? 0 : random_below(&seed, 50));
		time = wait.woken_at + 1 + random_below(&seed, 50);
		memset(trial->truth + wait.left_at, wait.state, wait.woken_at - wait.left_at);
		memset(trial->truth + wait.woken_at, STATE_RUNNABLE, time - wait.woken_at);
		if (!random_below(&seed, 5)) {
			struct wait so_far = wait;
			u64 census = wait.left_at + random_below(&seed, time - wait.left_at);

			so_far.woken_at = MIN(wait.woken_at, census);
			tell(trial, so_far, census, false);
		}
		if (random_below(&seed, 100) < loss)
			continue;
		tell(trial, wait, time, true);
		if (previous_end && !random_below(&seed, 5))
			tell(trial, random_below(&seed, 2) ? wait : previous, previous_end, true);
		previous = wait;
		previous_end = time;
	}
	wait.state = KERNEL_DEAD;
	wait.left_at = LIFE;
	tell(trial, wait, LIFE, true);
	cr_assert(trial->told_until == LIFE);
	return wait.number;
}

Test(timeline, repeated_and_partial_reports_change_nothing)
{
	static struct trial trial;

	for (u64 seed = 1; seed <= 50; seed++) {
		u32 waits = play(&trial, seed, 0);

		cr_assert_arr_eq(trial.told, trial.truth, LIFE);
		cr_assert(trial.switches == waits);
	}
}

Test(timeline, a_lost_report_gives_lost_time_and_never_a_wrong_state)
{
	static struct trial trial;

	for (u64 seed = 1; seed <= 50; seed++) {
		size_t lost = 0, wrong = 0;

		play(&trial, seed, 20);
		for (size_t time = 0; time < LIFE; time++) {
			lost += trial.told[time] == STATE_LOST;
			wrong += trial.told[time] != STATE_LOST &&
				 trial.told[time] != trial.truth[time];
		}
		cr_assert(!wrong && lost > LIFE / 10 && lost < LIFE / 2);
	}
}
