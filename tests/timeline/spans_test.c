#include "timeline/spans.h"

#include <criterion/criterion.h>

#include "base/clock.h"
#include "support/random.h"

#define ITEMS 7

Test(spans, below_the_budget_only_pieces_that_touch_are_joined)
{
	cleanup(span_set_free) struct span_set set = { 0 };

	span_set_add(&set, (struct span){ 0, 10, 10 });
	span_set_add(&set, (struct span){ 10, 30, 20 });
	span_set_add(&set, (struct span){ 31, 40, 9 });
	span_set_add(&set, (struct span){ 40, 50, 1000 });
	span_set_add(&set, (struct span){ 50, 50, 1000 });
	span_set_add(&set, (struct span){ 50, 50, 1000 });
	cr_assert_eq(span_set_resolution(&set), 0);
	cr_assert_eq(set.list.count, 5);
	cr_assert(set.list.items->end == 30 && set.list.items->weight == 30 &&
		  !set.list.items->merged);
}

static double weight_before(const struct span *spans, size_t count, u32 item, u64 time)
{
	double sum = 0;

	for (const struct span *at = spans; at < spans + count; at++)
		if (at->item == item && at->start < time)
			sum += (double)at->weight * (MIN(time, at->end) - at->start) /
			       (at->end - at->start);
	return sum;
}

/* One thread's time: mostly microseconds in a random state, and now and then a long stall. */
Test(spans, past_the_budget_no_weight_is_lost_or_moves_by_a_slot)
{
	cleanup(span_set_free) struct span_set set = { 0 };
	auto_array ARRAY(struct span) given = { 0 };
	u64 seed = 5, now = 0;

	while (given.count < 3 * SPAN_BUDGET) {
		u64 length = 1 + random_below(&seed, random_below(&seed, 50000) ? 9000 : SECOND);
		struct span span = { now, now + length, length, random_below(&seed, ITEMS) };

		now += length;
		array_push(&given, span);
		span_set_add(&set, span);
		if (set.list.count > SPAN_BUDGET + 2 * ITEMS)
			cr_assert_fail("%zu spans", set.list.count);
	}

	u64 slot = span_set_resolution(&set);

	cr_assert(slot && set.list.count > SPAN_BUDGET / 4, "merged far more than it had to");
	for (u32 item = 0; item < ITEMS; item++) {
		u64 time = slot + random_below(&seed, now - slot);
		double kept = weight_before(set.list.items, set.list.count, item, time);

		cr_assert_geq(kept + 1, weight_before(given.items, given.count, item, time - slot));
		cr_assert_leq(kept - 1, weight_before(given.items, given.count, item, time + slot));
		cr_assert_float_eq(weight_before(set.list.items, set.list.count, item, now),
				   weight_before(given.items, given.count, item, now), 1);
	}
}

Test(spans, times_in_any_order_stay_within_the_budget)
{
	cleanup(span_set_free) struct span_set set = { 0 };
	u64 seed = 9, weight = 0;

	for (size_t i = 0; i < SPAN_BUDGET + 100; i++)
		span_set_add(&set, (struct span){ random_below(&seed, NEVER),
						  random_below(&seed, NEVER), 3 });
	array_for_each(span, &set.list)
		weight += span->weight;
	cr_assert_leq(set.list.count, SPAN_BUDGET + 2);
	cr_assert_eq(weight, 3 * (SPAN_BUDGET + 100));
}
