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

Test(merge, agrees_with_a_stable_sort)
{
	static struct item items[COUNT];
	static const struct item *expected[COUNT];

	for (u64 round = 1; round <= 30; round++) {
		u64 seed = round, clock = 0, runs = 1 + random_below(&seed, round % 2 ? 4 : 300);
		const struct merge_entry *entry;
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
			while ((entry = merge_pop(&merge, clock - 1)))
				cr_assert(entry->record == expected[popped++]);
			cr_assert(expected[popped]->time >= clock);
		}
		while ((entry = merge_pop(&merge, UINT64_MAX)))
			cr_assert(entry->record == expected[popped++]);
		cr_assert(popped == COUNT && !merge.late);
		merge_free(&merge);
	}
}

Test(merge, equal_times_go_by_kind_and_then_keep_arrival_order)
{
	struct merge merge = { 0 };

	merge_push(&merge, 2, 5, 1, "third");
	merge_push(&merge, 1, 5, 0, "first");
	merge_push(&merge, 0, 5, 1, "fourth");
	merge_push(&merge, 2, 5, 0, "second");
	cr_assert(!merge_pop(&merge, 4));
	cr_assert_str_eq(merge_pop(&merge, 5)->record, "first");
	cr_assert_str_eq(merge_pop(&merge, 5)->record, "second");
	cr_assert_str_eq(merge_pop(&merge, 5)->record, "third");
	cr_assert_str_eq(merge_pop(&merge, 5)->record, "fourth");
	merge_free(&merge);
}

Test(merge, a_late_record_is_counted_and_still_delivered)
{
	struct merge merge = { 0 };

	merge_push(&merge, 0, 10, 0, "on time");
	merge_pop(&merge, 20);
	merge_push(&merge, 0, 3, 0, "late");
	cr_assert_str_eq(merge_pop(&merge, 20)->record, "late");
	cr_assert(merge.late == 1);
	merge_free(&merge);
}
