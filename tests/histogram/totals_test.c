#include <criterion/criterion.h>

#include "histogram/totals.h"
#include "support/made_up.h"
#include "support/random.h"

#define THREADS 5

static struct made_up *made;
static thread_id threads[THREADS];

static void set_up(void)
{
	made = made_up_profile(true, true);
	for (u32 i = 0; i < THREADS; i++)
		threads[i] = made_up_thread(made, "app", 10, "worker", 10 + i);
}

TestSuite(totals, .init = set_up);

/* Usually 0, so that keys repeat, and otherwise as large as it can be. */
static u32 rarely(u64 *seed, u32 most)
{
	return random_below(seed, 12) ? 0 : most;
}

static struct entry any_entry(u64 *seed, u64 time)
{
	struct entry entry = {
		.key = { random_below(seed, 20), rarely(seed, UINT32_MAX),
			 threads[random_below(seed, THREADS)] },
		.tally = { .weight = 1 + random_below(seed, 1ULL << 40), .last = time },
	};

	entry.key.cpu = rarely(seed, 511);
	entry.key.flags = random_below(seed, 8);
	entry.key.state = random_below(seed, STATE_COUNT);
	entry.tally.estimated = rarely(seed, true);
	if (entry.key.state == STATE_RUNNING)
		return entry;
	entry.key.waker = rarely(seed, UINT32_MAX);
	entry.key.waker_user = rarely(seed, UINT32_MAX - 1);
	entry.key.waker_kernel = rarely(seed, UINT32_MAX - 2);
	entry.key.lock = rarely(seed, UINT32_MAX - 3);
	entry.key.lock_owner = rarely(seed, UINT32_MAX - 4);
	entry.key.reason = rarely(seed, REASON_COUNT - 1);
	entry.key.length_class = rarely(seed, LENGTH_CLASSES - 1);
	entry.tally.waits = random_below(seed, 1000) / 64.0; /* sums are exact in any order */
	entry.tally.longest = random_below(seed, UINT32_MAX);
	entry.tally.open_for = rarely(seed, UINT32_MAX);
	return entry;
}

static void assert_same(const struct snapshot *a, const struct snapshot *b)
{
	cr_assert_eq(a->entries.count, b->entries.count);
	for (size_t i = 0; i < a->entries.count; i++) {
		const struct entry *x = &a->entries.items[i], *y = &b->entries.items[i];
		const struct tally *p = &x->tally, *q = &y->tally;

		if (memcmp(&x->key, &y->key, sizeof(x->key)) != 0 || p->weight != q->weight ||
		    p->waits != q->waits || p->longest != q->longest ||
		    p->open_for != q->open_for || p->estimated != q->estimated ||
		    (x->key.state != STATE_RUNNING && p->last != q->last))
			cr_assert_fail("entry %zu differs", i);
	}
	cr_assert_eq(a->threads.count, THREADS);
	cr_assert_arr_eq(a->threads.items, b->threads.items, THREADS * sizeof(struct thread_times));
}

Test(totals, packing_changes_no_snapshot)
{
	cleanup(totals_free) struct totals plain = { 0 }, packed = { 0 };
	u64 seed = 7;

	for (u64 time = 1; time <= 24000; time++) {
		struct entry entry = any_entry(&seed, time << 30);

		totals_add(&plain, &entry, 1);
		totals_add(&packed, &entry, 1);
		if (!random_below(&seed, 2000))
			totals_pack(&packed);
		if (time % 6000)
			continue;

		double keep = time == 12000 ? 0.5 : 1;
		cleanup(snapshot_free) struct snapshot wanted =
			totals_snapshot(&plain, made->profile, keep);
		cleanup(snapshot_free) struct snapshot got =
			totals_snapshot(&packed, made->profile, keep);

		assert_same(&got, &wanted);
	}
	cr_assert_gt(packed.packed.chunks.count, 1);
}

Test(totals, a_distinct_stack_takes_under_ten_bytes_however_long_the_run)
{
	cleanup(totals_free) struct totals totals = { 0 };
	u64 seed = 1, time = 0;

	for (int round = 0; round < 10; round++) {
		for (u32 i = 0; i < 10000; i++) {
			struct entry entry = {
				.key = { i / 4, i * 7919 % 10000, threads[0] },
				.tally = { (1 + random_below(&seed, 3)) * MILLISECOND,
					   .last = time += MILLISECOND, .estimated = true },
			};

			totals_add(&totals, &entry, 1);
		}
		totals_pack(&totals);
		cr_assert_eq(totals.packed.count, 10000);
		cr_assert_lt(packed_size(&totals.packed), 10 * 10000);
		cr_assert_eq(totals.recent.capacity, 0);
	}
}
