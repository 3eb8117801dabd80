#include <criterion/criterion.h>

#include "order/merge.h"
#include "support/random.h"

struct item {
	u64 time;
	u8 kind;
};

#define COUNT 3000
#define DISORDER 20

/* Insertion sort: plainly stable. */
static void sort_stably(const struct item **items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		const struct item *item = items[i];
		size_t at = i;

		for (; at &&
		       (items[at - 1]->time > item->time ||
			(items[at - 1]->time == item->time && items[at - 1]->kind > item->kind));
		     at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

/* Pops all up to the horizon, checks it against what is expected, and returns how many. */
static size_t pop_all(struct merge *merge, u64 horizon, const void *expected)
{
	size_t count = 0;

	for (const merge_batch *batch; (batch = merge_pop(merge, horizon));)
		array_for_each(entry, batch)
			cr_assert(entry->record == ((const void *const *)expected)[count++]);
	return count;
}

Test(merge, agrees_with_a_stable_sort)
{
	static struct item items[COUNT];
	static const struct item *expected[COUNT];

	for (u64 round = 1; round <= 30; round++) {
		u64 seed = round, clock = 0, runs = 1 + random_below(&seed, round % 2 ? 4 : 300);
		struct merge merge = { 0 };
		size_t popped = 0;

		/* Many equal times, and each record up to DISORDER after the clock. */
		for (size_t i = 0; i < COUNT; i++) {
			items[i] = (struct item){ i / 3 + random_below(&seed, DISORDER),
						  random_below(&seed, 3) };
			expected[i] = &items[i];
		}
		sort_stably(expected, COUNT);
		for (size_t i = 0; i < COUNT; i++) {
			clock = i / 3;
			merge_push(&merge, random_below(&seed, runs), items[i].time, items[i].kind,
				   &items[i]);
			if (!clock || random_below(&seed, 50))
				continue;
			popped += pop_all(&merge, clock - 1, expected + popped);
			cr_assert(expected[popped]->time >= clock);
		}
		popped += pop_all(&merge, UINT64_MAX, expected + popped);
		cr_assert(popped == COUNT && !merge.late);
		merge_free(&merge);
	}
}

Test(merge, arrays_leave_as_their_records_would_one_by_one)
{
	static struct item items[COUNT];
	static const struct item *expected[COUNT];

	for (u64 round = 1; round <= 30; round++) {
		u64 seed = round, clocks[40] = { 0 };
		struct merge merge = { 0 };

		for (size_t i = 0, count; i < COUNT; i += count) {
			u32 run = random_below(&seed, COUNT_OF(clocks));

			count = 1 + random_below(&seed, MIN(20, COUNT - i));
			for (size_t j = i; j < i + count; j++) {
				items[j] = (struct item){ clocks[run] += random_below(&seed, 4),
							  run % 3 };
				expected[j] = &items[j];
			}
			merge_push_array(&merge, run, run % 3, &items[i], count, sizeof(*items));
		}
		sort_stably(expected, COUNT);

		size_t popped = pop_all(&merge, 50, expected);

		cr_assert(expected[popped - 1]->time == 50 && expected[popped]->time == 51);
		cr_assert(popped + pop_all(&merge, UINT64_MAX, expected + popped) == COUNT);
		merge_free(&merge);
	}
}

Test(merge, equal_times_go_by_kind_and_then_keep_arrival_order)
{
	const char *order[] = { "first", "second", "third", "fourth" };
	struct merge merge = { 0 };

	merge_push(&merge, 2, 5, 1, order[2]);
	merge_push(&merge, 1, 5, 0, order[0]);
	merge_push(&merge, 0, 5, 1, order[3]);
	merge_push(&merge, 2, 5, 0, order[1]);
	cr_assert(!merge_pop(&merge, 4));
	cr_assert(pop_all(&merge, 5, order) == 4);
	merge_free(&merge);
}

Test(merge, times_may_lie_years_apart)
{
	const char *order[] = { "first", "second", "third", "fourth" };
	struct merge merge = { 0 };

	merge_push(&merge, 0, UINT64_MAX, 0, order[3]);
	merge_push(&merge, 1, 1, 0, order[0]);
	merge_push(&merge, 1, (1ULL << 60) + 1, 0, order[2]);
	merge_push(&merge, 2, 1ULL << 60, 0, order[1]);
	cr_assert(pop_all(&merge, UINT64_MAX, order) == 4);
	merge_free(&merge);
}

Test(merge, a_late_record_is_counted_and_still_delivered)
{
	const struct item items[] = { { 3 }, { 4 }, { 11 } }, single = { 2 };
	struct merge merge = { 0 };

	merge_push(&merge, 0, 10, 0, "on time");
	merge_pop(&merge, 20);
	merge_push(&merge, 0, single.time, 0, &single);
	merge_push_array(&merge, 1, 0, items, COUNT_OF(items), sizeof(*items));
	cr_assert(pop_all(&merge, 20, (const void *[]){ &single, items, items + 1, items + 2 }) ==
		  4);
	cr_assert(merge.late == 3);
	merge_free(&merge);
}
