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

/* A thread whose waits are now sent and now summed, and what the timeline has made of them. */
struct summing {
	struct timeline timeline;
	struct wait_totals kernel;
	u64 truth[STATE_COUNT], told[STATE_COUNT];
	u64 told_until, switches, stretches;
};

static void add_up(struct summing *trial, const struct interval *interval)
{
	cr_assert(interval->start == trial->told_until && interval->end > interval->start);
	trial->told_until = interval->end;
	trial->switches += interval->totals ? interval->totals->switches : interval->flags;
	trial->stretches += !!interval->totals;
	if (!interval->totals)
		trial->told[interval->state] += interval->end - interval->start;
	for (int state = 0; interval->totals && state < STATE_LOST; state++)
		trial->told[state] += interval->totals->time[state];
}

static void tell_with_totals(struct summing *trial, struct wait wait, u64 time, bool resumed)
{
	struct interval intervals[MAX_INTERVALS_PER_REPORT];
	struct state_totals totals;

	if (timeline_take_totals(&trial->timeline, &trial->kernel, intervals, &totals))
		add_up(trial, intervals);

	size_t count = timeline_report(&trial->timeline, &wait, time, resumed, intervals);

	for (size_t i = 0; i < count; i++)
		add_up(trial, &intervals[i]);
}

static void sum_wait(struct wait_totals *totals, const struct wait *wait, u64 end)
{
	totals->time[wait->state - KERNEL_RUNNABLE] += wait->woken_at - wait->left_at;
	totals->time[0] += end - wait->woken_at;
	totals->until = end;
	totals->waits++;
	totals->switches++;
	totals->next_wait = wait->number + 1;
}

Test(timeline, summed_waits_give_exact_totals_wherever_a_census_falls)
{
	for (u64 round = 1; round <= 50; round++) {
		struct summing trial = { 0 };
		struct wait wait = { 0 };
		u64 time = 0, seed = round;

		for (; wait.number < 300; wait.number++) {
			wait.state = KERNEL_RUNNABLE + random_below(&seed, 4);
			wait.left_at = time + 1 + random_below(&seed, 50);
			wait.woken_at =
				wait.left_at +
				(wait.state == KERNEL_RUNNABLE ? 0 : random_below(&seed, 50));

			u64 end = wait.woken_at + 1 + random_below(&seed, 50);

			for (u64 census = time; (census += random_below(&seed, 400)) < end;) {
				struct wait so_far = wait;

				so_far.woken_at = MIN(wait.woken_at, census);
				so_far.state = census < wait.left_at ? KERNEL_RUNNING : wait.state;
				tell_with_totals(&trial, so_far, census, false);
			}
			trial.truth[STATE_RUNNING] += wait.left_at - time;
			trial.truth[wait.state] += wait.woken_at - wait.left_at;
			trial.truth[STATE_RUNNABLE] += end - wait.woken_at;
			if (wait.number < 299 && random_below(&seed, 5))
				sum_wait(&trial.kernel, &wait, end);
			else
				tell_with_totals(&trial, wait, end, true);
			time = end;
		}
		cr_assert_arr_eq(trial.told, trial.truth, sizeof(trial.truth));
		cr_assert(trial.switches == 300 && trial.stretches > 20);
	}
}

Test(timeline, totals_that_follow_a_lost_wait_are_lost_time)
{
	struct summing trial = { 0 };

	sum_wait(&trial.kernel, &(struct wait){ 50, 60, .number = 1, .state = KERNEL_SLEEPING },
		 70);
	tell_with_totals(&trial, (struct wait){ .number = 2 }, 75, false);
	cr_assert(trial.told[STATE_LOST] == 70 && trial.told[STATE_RUNNING] == 5);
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
