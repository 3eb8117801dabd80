#include "base/sort.h"

#include "base/intern.h"

#define FEW 12

/* Items that agree in their words before `level`. */
struct run {
	struct sort_item *items;
	size_t count, level;
	bool has_words;
};

struct sorter {
	ARRAY(struct run) pending;
	struct sort_item *spare;
	u64 random;
};

static void defer(struct sorter *sorter, struct run run)
{
	if (run.count > 1)
		array_push(&sorter->pending, run);
}

static void sort_few(struct sorter *sorter, struct run run)
{
	struct sort_item *items = run.items;

	for (size_t i = 1; i < run.count; i++) {
		struct sort_item moved = items[i];
		size_t at = i;

		for (; at && items[at - 1].word > moved.word; at--)
			items[at] = items[at - 1];
		items[at] = moved;
	}
	for (size_t first = 0, end = 1; first < run.count; first = end++) {
		while (end < run.count && items[end].word == items[first].word)
			end++;
		defer(sorter, (struct run){ items + first, end - first, run.level + 1 });
	}
}

/* Each item is written to all three parts and kept by one, so that there is no branch to guess. */
static void partition(struct sorter *sorter, struct run run)
{
	sorter->random = sorter->random * 6364136223846793005 + 1;

	u64 pivot = run.items[(sorter->random >> 32) * run.count >> 32].word;
	struct sort_item *items = run.items, *spare = sorter->spare, *last = spare + run.count;
	size_t less = 0, equal = 0, more = 0;

	for (size_t i = 0; i < run.count; i++) {
		struct sort_item item = items[i];

		items[less] = spare[equal] = *(last - more) = item;
		less += item.word < pivot;
		equal += item.word == pivot;
		more += item.word > pivot;
	}
	memcpy(items + less, spare, equal * sizeof(*items));
	for (size_t i = 0; i < more; i++)
		items[less + equal + i] = *(last - i);
	defer(sorter, (struct run){ items + less + equal, more, run.level, true });
	defer(sorter, (struct run){ items, less, run.level, true });
	defer(sorter, (struct run){ items + less, equal, run.level + 1 });
}

u32 *sort_order(size_t count, sort_words *fetch, const void *context)
{
	auto_free struct sort_item *items = xreallocarray(NULL, 2 * count + 1, sizeof(*items));
	struct sorter sorter = { .spare = items + count, .random = 1 };
	u32 *order = xreallocarray(NULL, count, sizeof(*order));

	for (size_t i = 0; i < count; i++)
		items[i].index = i;
	defer(&sorter, (struct run){ items, count });
	while (sorter.pending.count) {
		struct run run = sorter.pending.items[--sorter.pending.count];

		if (!run.has_words && !fetch(run.items, run.count, run.level, context))
			continue;
		if (run.count <= FEW)
			sort_few(&sorter, run);
		else
			partition(&sorter, run);
	}
	for (size_t i = 0; i < count; i++)
		order[i] = items[i].index;
	array_free(&sorter.pending);
	return order;
}

u32 *sort_ranks(size_t count, sort_words *fetch, const void *context)
{
	auto_free u32 *order = sort_order(count, fetch, context);
	u32 *ranks = xcalloc(count, sizeof(*ranks));

	for (size_t rank = 0; rank < count; rank++)
		ranks[order[rank]] = rank;
	return ranks;
}

/* One cycle of the permutation after another, so that it takes no second array. */
void sort_arrange(void *items, size_t count, size_t size, u32 *order)
{
	auto_free u8 *kept = xcalloc(1, size);
	u8 *bytes = items;

	for (size_t first = 0; first < count; first++) {
		size_t hole = first;

		if (order[first] == first)
			continue;
		memcpy(kept, bytes + first * size, size);
		for (size_t next; (next = order[hole]) != first; hole = next) {
			memcpy(bytes + hole * size, bytes + next * size, size);
			order[hole] = hole;
		}
		memcpy(bytes + hole * size, kept, size);
		order[hole] = hole;
	}
}

bool sort_texts(struct sort_item *items, size_t count, size_t level, const void *texts)
{
	bool any = false;

	for (struct sort_item *item = items; item < items + count; item++) {
		struct intern_value text = intern_get(texts, item->index);

		item->word = sort_word_of_bytes(text.bytes, text.size, level);
		any |= item->word != 0;
	}
	return any;
}
