#include "diff/rank.h"

#include <math.h>

#define LEAST_CHANGE 0.05 /* of the larger value */
#define FALSE_ALARMS 0.01 /* the chance that noise alone marks anything in a list, at most */
#define LEAST_DEVIATIONS 3
#define ABOUT_THE_SAME (2.0 / 3)

static double larger_value(const struct change *change)
{
	return MAX(change->time[NEW], change->time[NEW] - change->amount);
}

/* The more are compared, the further noise takes the luckiest. Rare ones cannot get that far. */
static size_t count_contenders(const change_list *changes)
{
	size_t contenders = 0;

	array_for_each(change, changes)
		contenders += larger_value(change) > LEAST_DEVIATIONS * change->noise;
	return contenders;
}

static bool is_significant(const struct change *change, size_t contenders)
{
	double size = fabs(change->amount), deviations = size / MAX(change->noise, 1);

	return size > LEAST_CHANGE * larger_value(change) && deviations > LEAST_DEVIATIONS &&
	       erfc(deviations / M_SQRT2) * contenders < FALSE_ALARMS;
}

static int tier(const struct change *change)
{
	return 2 * !change->significant + (change->amount <= 0);
}

static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(tier(a), tier(b))			 ?:
		       COMPARE(fabs(b->amount), fabs(a->amount)) ?:
								   strcmp(a->name, b->name);
}

static int narrowest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = COMPARE(larger_value(a), larger_value(b));

	order = order ?: COMPARE(a->in_kernel, b->in_kernel);
	order = order ?: COMPARE(b->depth, a->depth);
	return order ?: largest_first(a, b);
}

void put_causes_first(change_list *ranked)
{
	for (size_t first = 0, end; first < ranked->count; first = end) {
		const struct change *leader = &ranked->items[first];

		for (end = first + 1; end < ranked->count; end++)
			if (tier(&ranked->items[end]) != tier(leader) ||
			    fabs(ranked->items[end].amount) < ABOUT_THE_SAME * fabs(leader->amount))
				break;
		qsort(ranked->items + first, end - first, sizeof(*leader), narrowest_first);
	}
}

void rank_changes(change_list *changes, double scale)
{
	array_for_each(change, changes) {
		change->amount = change->time[NEW] - scale * change->time[OLD];
		change->noise = sqrt(change->variance[OLD] * scale * scale + change->variance[NEW]);
	}

	size_t contenders = count_contenders(changes);

	array_for_each(change, changes)
		change->significant = is_significant(change, contenders);
	array_sort(changes, largest_first);
}
