#include "diff/rank.h"

#include <math.h>

#include "base/sort.h"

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

/* Doubles that are not negative compare as their bits do. */
static u64 size_word(const struct change *change)
{
	union {
		double real;
		u64 bits;
	} size = { fabs(change->amount) };

	return ~size.bits;
}

static bool largest_first(struct sort_item *items, size_t count, size_t level, const void *changes)
{
	for (struct sort_item *item = items; item < items + count; item++) {
		const struct change *change = (const struct change *)changes + item->index;

		item->word = !level	? (u64)tier(change) :
			     level == 1 ? size_word(change) :
					  change->rank;
	}
	return level < 3;
}

static int narrowest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = COMPARE(larger_value(a), larger_value(b));

	order = order ?: COMPARE(a->in_kernel, b->in_kernel);
	order = order ?: COMPARE(b->depth, a->depth);
	order = order ?: COMPARE(size_word(a), size_word(b));
	return order ?: COMPARE(a->rank, b->rank);
}

/*
 * A function's change shows as well in its callers, and in what it calls. Of the changes of about
 * one size, the function with the least time altogether is the nearest to the cause.
 */
static void put_causes_first(change_list *ranked)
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

/* OLD's times are first multiplied by `scale`. */
static void weigh_changes(change_list *changes, double scale)
{
	array_for_each(change, changes) {
		change->amount = change->time[NEW] - scale * change->time[OLD];
		change->noise = sqrt(change->variance[OLD] * scale * scale + change->variance[NEW]);
	}

	size_t contenders = count_contenders(changes);

	array_for_each(change, changes)
		change->significant = is_significant(change, contenders);
}

static void sort_changes(change_list *changes)
{
	auto_free u32 *order = sort_order(changes->count, largest_first, changes->items);

	sort_arrange(changes->items, changes->count, sizeof(struct change), order);
}

static void drop_noise(change_list *changes)
{
	size_t kept = 0;

	array_for_each(change, changes)
		if (change->significant)
			changes->items[kept++] = *change;
	changes->count = kept;
}

static void rank_names(struct diff *diff)
{
	const struct intern *texts = &diff->names.texts;
	struct path_set listed = { .steps = diff->paths.steps };

	array_for_each(stack, &diff->stacks)
		array_push(&listed.paths, diff->paths.paths.items[stack->name]);

	auto_free u32 *ranks = sort_ranks(texts->count, sort_texts, texts);
	auto_free u32 *order = path_set_order_as_text(&listed, texts);

	array_for_each(function, &diff->functions)
		function->rank = ranks[function->name];
	for (size_t rank = 0; rank < diff->stacks.count; rank++)
		diff->stacks.items[order[rank]].rank = rank;
	array_free(&listed.paths);
}

void diff_rank(struct diff *diff, bool every_stack)
{
	bool scaled = diff->by_share && diff->total[OLD] && diff->total[NEW];
	double scale = scaled ? (double)diff->total[NEW] / diff->total[OLD] : 1;

	weigh_changes(&diff->stacks, scale);
	weigh_changes(&diff->functions, scale);
	if (!every_stack)
		drop_noise(&diff->stacks);
	rank_names(diff);
	sort_changes(&diff->stacks);
	sort_changes(&diff->functions);
	put_causes_first(&diff->functions);
}
