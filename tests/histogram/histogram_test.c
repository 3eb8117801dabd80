#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>

#include "histogram/histogram.h"
#include "support/made_up.h"
#include "support/random.h"

#define STACKS 3000

static struct made_up *made;
static thread_id app;
static struct histogram *engine;
static struct sink *sink;

static void set_up(void)
{
	made = made_up_profile(true, true);
	app = made_up_thread(made, "app", 10, "app", 10);
	cr_assert_eq(histogram_create(made->profile, (struct histogram_keys){ .threads = true },
				      &engine, &(struct error){ 0 }),
		     0);
	sink = histogram_sink(engine);
}

static void tear_down(void)
{
	histogram_destroy(engine);
}

TestSuite(histogram, .init = set_up, .fini = tear_down);

static struct snapshot add_and_look(double keep)
{
	sink->samples(sink, made->samples.items, made->samples.count);
	sink->intervals(sink, made->intervals.items, made->intervals.count);
	sink->checkpoint(sink, NULL);
	made->samples.count = made->intervals.count = 0;
	return histogram_snapshot(engine, keep);
}

struct pouring {
	u64 by_stack[STACKS], running;
	atomic_bool done;
};

static void *pour(void *argument)
{
	struct pouring *poured = argument;
	u64 seed = 1;

	for (u64 time = 1; time < 100000; time++) {
		struct sample sample = {
			.time = time,
			.weight = 1 + random_below(&seed, 1000),
			.thread = app,
			.user = random_below(&seed, STACKS),
		};

		sink->samples(sink, &sample, 1);
		sink->intervals(sink, &(struct interval){ time, time + 3, app }, 1);
		poured->by_stack[sample.user] += sample.weight;
		poured->running += 3;
		if (time % 100 == 99)
			sink->checkpoint(sink, NULL);
	}
	poured->done = true;
	return NULL;
}

Test(histogram, snapshots_taken_while_samples_pour_in_miss_none_and_repeat_none)
{
	static struct pouring poured, seen;
	pthread_t source;

	pthread_create(&source, NULL, pour, &poured);
	for (bool last = false; !last;) {
		last = poured.done;

		cleanup(snapshot_free) struct snapshot snapshot = histogram_snapshot(engine, 0);

		array_for_each(entry, &snapshot.entries)
			seen.by_stack[entry->key.user] += entry->tally.weight;
		array_for_each(thread, &snapshot.threads)
			seen.running += thread->exact[STATE_RUNNING];
	}
	pthread_join(source, NULL);
	cr_assert_arr_eq(seen.by_stack, poured.by_stack, sizeof(seen.by_stack));
	cr_assert_eq(seen.running, poured.running);
}

Test(histogram, keeps_one_entry_for_each_distinct_stack_with_the_heaviest_first)
{
	static struct pouring poured;

	pour(&poured);

	cleanup(snapshot_free) struct snapshot snapshot = histogram_snapshot(engine, 1);

	cr_assert_eq(snapshot.entries.count, STACKS);
	for (size_t i = 1; i < STACKS; i++)
		cr_assert_geq(poured.by_stack[snapshot.entries.items[i - 1].key.user],
			      poured.by_stack[snapshot.entries.items[i].key.user]);
}

Test(histogram, decay_halves_the_past_and_forgets_what_has_faded)
{
	made_up_run(made, app, "heavy", 8 * MILLISECOND);
	made_up_run(made, app, "light", MICROSECOND);

	cleanup(snapshot_free) struct snapshot before = add_and_look(0.5);

	made_up_run(made, app, "heavy", MILLISECOND);

	cleanup(snapshot_free) struct snapshot after = add_and_look(1);

	cr_assert_eq(before.entries.count, 2);
	cr_assert_eq(after.entries.count, 1);
	cr_assert_eq(after.weight, 5 * MILLISECOND);
}

Test(histogram, a_thread_is_one_row_under_its_latest_name)
{
	thread_id renamed = made_up_thread(made, "app", 10, "renamed", 10);

	made_up_run(made, app, "main", 1000);
	made_up_wait(made, renamed, "main", 2000, REASON_SLEEP);
	made_up_run(made, app, "main", 4000);

	cleanup(snapshot_free) struct snapshot snapshot = add_and_look(1);

	cr_assert_eq(snapshot.threads.count, 1);
	cr_assert_eq(snapshot.threads.items->thread, app);
	cr_assert_eq(snapshot.threads.items->exact[STATE_RUNNING], 5000);
	cr_assert_eq(snapshot.threads.items->exact[STATE_SLEEPING], 2000);
	cr_assert_eq(snapshot.threads.items->switches, 1);
}

Test(histogram, a_wait_reported_in_parts_is_one_wait_of_its_whole_length)
{
	made_up_wait(made, app, "main", SECOND, REASON_LOCK)->flags = SAMPLE_ONGOING;

	cleanup(snapshot_free) struct snapshot before = add_and_look(1);
	struct sample *rest = made_up_wait(made, app, "main", 2 * SECOND, REASON_LOCK);

	rest->flags = SAMPLE_CONTINUED;
	rest->length = 3 * SECOND;
	made->intervals.items->flags = 0;

	cleanup(snapshot_free) struct snapshot after = add_and_look(1);

	cr_assert_eq(before.entries.items->tally.open_for, SECOND);
	cr_assert_eq(after.entries.count, 1);
	cr_assert_eq(after.entries.items->tally.open_for, 0);
	cr_assert_float_eq(after.entries.items->tally.waits, 1, 1e-9);
	cr_assert_eq(after.entries.items->tally.longest, 3 * SECOND);
	cr_assert_eq(after.threads.items->longest_wait, 3 * SECOND);
}
