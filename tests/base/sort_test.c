#include <criterion/criterion.h>

#include "base/intern.h"
#include "base/sort.h"
#include "support/random.h"

#define COUNT 3000

static bool by_tens(struct sort_item *items, size_t count, size_t level, const void *numbers)
{
	for (size_t i = 0; i < count; i++)
		items[i].word = ((const u64 *)numbers)[items[i].index] / 10;
	return !level;
}

Test(sort, equal_keys_stay_in_order)
{
	for (u64 count = 0, seed = 1; count < COUNT; count = 2 * count + 1) {
		u64 numbers[COUNT], sum = 0;

		for (size_t i = 0; i < count; i++)
			numbers[i] = random_below(&seed, count);

		auto_free u32 *order = sort_order(count, by_tens, numbers);

		for (size_t i = 1; i < count; i++)
			cr_assert_lt(numbers[order[i - 1]] / 10 * COUNT + order[i - 1],
				     numbers[order[i]] / 10 * COUNT + order[i]);
		for (size_t i = 0; i < count; i++)
			sum += order[i] + 1;
		cr_assert_eq(sum, count * (count + 1) / 2);
	}
}

Test(sort, texts_are_arranged_as_by_strcmp)
{
	cleanup(intern_free) struct intern texts = { 0 };
	const char *sorted[COUNT];
	u64 seed = 1;

	while (texts.count < COUNT) {
		char text[24];
		size_t size = random_below(&seed, sizeof(text));

		for (size_t i = 0; i < size; i++)
			text[i] = "aaaaaaab\xff"[random_below(&seed, 9)];

		u32 id = intern_add(&texts, text, size);

		sorted[id] = intern_get(&texts, id).bytes;
	}

	auto_free u32 *order = sort_order(COUNT, sort_texts, &texts);
	auto_free u32 *ranks = sort_ranks(COUNT, sort_texts, &texts);

	sort_arrange(sorted, COUNT, sizeof(*sorted), order);
	for (size_t i = 0; i < COUNT; i++) {
		cr_assert(!i || strcmp(sorted[i - 1], sorted[i]) < 0);
		cr_assert_eq(sorted[ranks[i]], intern_get(&texts, i).bytes);
	}
}
