#include "histogram/paths.h"

#include "base/sort.h"

#define LOOK_AHEAD ((size_t)8)

void path_set_free(struct path_set *set)
{
	array_free(&set->steps);
	array_free(&set->paths);
}

void path_set_end_path(struct path_set *set, u64 weight)
{
	const struct path *last = set->paths.count ? &set->paths.items[set->paths.count - 1] : NULL;
	size_t start = last ? last->start + last->depth : 0;

	array_reserve(&set->steps, 0);
	array_push(&set->paths,
		   (struct path){ start, set->steps.count - start, set->paths.count, weight });
}

void steps_reverse(u32 *steps, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		u32 kept = steps[i];

		steps[i] = steps[count - 1 - i];
		steps[count - 1 - i] = kept;
	}
}

size_t paths_shared_steps(const struct path_set *set, const struct path *a, const struct path *b)
{
	const u32 *left = path_steps(set, a), *right = path_steps(set, b);
	size_t shared = 0, limit = MIN(a->depth, b->depth);

	while (shared < limit && left[shared] == right[shared])
		shared++;
	return shared;
}

/*
 * A token is a text and what follows it: twice the text's id, plus one if that is a semicolon.
 * Lines compare as their tokens do, so tokens are sorted once and lines as numbers.
 */
static bool token_words(struct sort_item *items, size_t count, size_t level, const void *texts)
{
	bool any = false;

	for (struct sort_item *item = items; item < items + count; item++) {
		struct intern_value text = intern_get(texts, item->index / 2);

		item->word = sort_word_of_bytes(text.bytes, text.size, level);
		if (item->index % 2 && text.size / 8 == level)
			item->word |= (u64)';' << (56 - text.size % 8 * 8);
		any |= item->word != 0;
	}
	return any;
}

struct ordering {
	const struct path_set *set;
	const u32 *ranks; /* by token, or NULL to go by the steps themselves */
	unsigned bits;	  /* that a step takes in a word, in which 0 is the path's end */
};

static bool path_words(struct sort_item *items, size_t count, size_t level, const void *context)
{
	const struct ordering ordering = *(const struct ordering *)context;
	const struct path *paths = ordering.set->paths.items;
	size_t per_word = 64 / ordering.bits, from = level * per_word;

	if (paths[items->index].depth < from)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct path *path = &paths[items[i].index];
		const u32 *steps = path_steps(ordering.set, path);
		u64 word = 0;

		if (i + 2 * LOOK_AHEAD < count) {
			const struct path *coming = &paths[items[i + LOOK_AHEAD].index];

			__builtin_prefetch(&paths[items[i + 2 * LOOK_AHEAD].index]);
			__builtin_prefetch(path_steps(ordering.set, coming) +
					   MIN(from, coming->depth));
		}
		for (size_t at = from; at < from + per_word; at++) {
			word <<= ordering.bits;
			if (at < path->depth)
				word |= 1 + (ordering.ranks ?
						     ordering.ranks[2 * steps[at] +
								    (at + 1 < path->depth)] :
						     steps[at]);
		}
		items[i].word = word;
	}
	return true;
}

static unsigned bits_for(u32 most)
{
	return 64 - __builtin_clzll(most + 1ULL);
}

u32 *path_set_order(const struct path_set *set, u32 step_limit)
{
	return sort_order(set->paths.count, path_words,
			  &(struct ordering){ set, NULL, bits_for(step_limit) });
}

u32 *path_set_order_as_text(const struct path_set *set, const struct intern *texts)
{
	u32 count = set->paths.count > 1 ? 2 * texts->count : 0;
	auto_free u32 *ranks = sort_ranks(count, token_words, texts);

	return sort_order(set->paths.count, path_words,
			  &(struct ordering){ set, ranks, bits_for(count) });
}

const struct path *path_set_in_order(const struct path_set *set, const u32 *order, size_t position)
{
	if (position + 2 * LOOK_AHEAD < set->paths.count) {
		const struct path *coming = &set->paths.items[order[position + LOOK_AHEAD]];

		__builtin_prefetch(&set->paths.items[order[position + 2 * LOOK_AHEAD]]);
		for (size_t i = 0; i < 64; i += 16)
			__builtin_prefetch(path_steps(set, coming) + MIN(i, coming->depth));
	}
	return &set->paths.items[order[position]];
}

void spelling_free(struct spelling *spelling)
{
	array_free(&spelling->text);
	array_free(&spelling->ends);
}

void spelling_move_to(struct spelling *spelling, const struct path_set *set,
		      const struct path *path, const struct intern *texts)
{
	const u32 *steps = path_steps(set, path);
	text_buffer *line = &spelling->text;
	size_t kept = 0;

	while (kept + 1 < MIN(path->depth, spelling->ends.count) &&
	       steps[kept] == spelling->steps[kept])
		kept++;
	spelling->steps = steps;
	spelling->ends.count = kept;
	line->count = kept ? spelling->ends.items[kept - 1] : 0;
	do {
		struct intern_value text = intern_get(texts, steps[kept]);
		char *at = array_extend(line, text.size + 1);

		*(char *)mempcpy(at, text.bytes, text.size) = ';';
		array_push(&spelling->ends, line->count);
	} while (++kept < path->depth);
	line->items[--line->count] = '\0';
}
