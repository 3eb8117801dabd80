#include "view/ranges.h"

#include "base/sorted.h"

void ranges_free(struct ranges *ranges)
{
	array_free(&ranges->list);
	ranges->restricts = false;
}

void ranges_add(struct ranges *ranges, u64 from, u64 to)
{
	ranges->restricts = true;
	if (from < to)
		array_push(&ranges->list, (struct range){ from, to });
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct range *)a)->from, ((const struct range *)b)->from);
}

void ranges_tidy(struct ranges *ranges)
{
	struct range *merged = ranges->list.items;
	size_t count = 0;

	array_sort(&ranges->list, by_start);
	array_for_each(range, &ranges->list) {
		if (count && range->from <= merged[count - 1].to)
			merged[count - 1].to = MAX(merged[count - 1].to, range->to);
		else
			merged[count++] = *range;
	}
	ranges->list.count = count;
}

static const struct range *first_ending_after(const struct ranges *ranges, u64 time)
{
	size_t first = array_count_up_to_by(&ranges->list, to, time);

	return first < ranges->list.count ? &ranges->list.items[first] : NULL;
}

bool ranges_first_common(const struct ranges *const *sets, size_t count, struct range within,
			 struct range *out)
{
	while (within.from < within.to) {
		struct range common = within;

		for (size_t i = 0; i < count; i++) {
			if (!sets[i]->restricts)
				continue;

			const struct range *range = first_ending_after(sets[i], within.from);

			if (!range)
				return false;
			common.from = MAX(common.from, range->from);
			common.to = MIN(common.to, range->to);
		}
		if (common.from < common.to) {
			*out = common;
			return true;
		}
		within.from = common.from;
	}
	return false;
}
