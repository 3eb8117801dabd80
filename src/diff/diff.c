#include "diff/diff.h"

#include "base/hash.h"
#include "diff/rank.h"
#include "report/stacks.h"

/* A function's sums on one side. Every frame touches one, so they are kept small. */
struct passage {
	u32 last; /* the entry that was last counted here, plus one: recursion counts once */
	u32 depth;
	u64 time;
	double variance;
	u64 self;
};

struct builder {
	struct diff *diff;
	struct table stack_of_hash;	/* plus one. A collision takes the next number */
	id_map function_of_key;		/* plus one */
	ARRAY(struct passage) passages; /* by key */
	number_list keys;		/* of the path in hand */
};

/* A process is matched by its very name. */
static void find_keys(struct builder *builder, const u32 *steps, size_t depth)
{
	const u32 *key_of = builder->diff->names.key_of_text.items;

	builder->keys.count = 0;

	u32 *keys = array_extend(&builder->keys, depth);

	keys[0] = steps[0];
	for (size_t i = 1; i < depth; i++)
		keys[i] = key_of[steps[i]];
}

static bool has_keys(const struct diff *diff, const struct path *path, const number_list *keys)
{
	const u32 *steps = path_steps(&diff->paths, path);

	if (path->depth != keys->count || steps[0] != keys->items[0])
		return false;
	for (size_t i = 1; i < path->depth; i++)
		if (diff->names.key_of_text.items[steps[i]] != keys->items[i])
			return false;
	return true;
}

/* The steps from `first` on become a path if their keys are new, and are dropped if not. */
static struct change *find_stack(struct builder *builder, size_t first)
{
	struct diff *diff = builder->diff;
	const number_list *keys = &builder->keys;
	u64 hash = hash_bytes(keys->items, keys->count * sizeof(u32));

	for (uintptr_t number; (number = (uintptr_t)table_get(&builder->stack_of_hash, hash));
	     hash++) {
		if (has_keys(diff, &diff->paths.paths.items[number - 1], keys)) {
			diff->paths.steps.count = first;
			return &diff->stacks.items[number - 1];
		}
	}
	array_push(&diff->stacks, (struct change){ .name = diff->stacks.count });
	path_set_end_path(&diff->paths, 0);
	table_put(&builder->stack_of_hash, hash, (void *)(uintptr_t)diff->stacks.count);
	return &diff->stacks.items[diff->stacks.count - 1];
}

static void add_passages(struct builder *builder, u32 number, const struct entry *entry,
			 double variance)
{
	size_t more = builder->diff->names.texts.count - builder->passages.count;
	size_t end = builder->keys.count - state_is_waiting(entry->key.state);
	const u32 *keys = builder->keys.items;
	u64 weight = entry->tally.weight;

	memset(array_extend(&builder->passages, more), 0, more * sizeof(struct passage));

	struct passage *passages = builder->passages.items;

	for (u32 i = 1; i < end; i++) {
		struct passage *passage = &passages[keys[i]];

		if (passage->last != number + 1) {
			passage->time += weight;
			passage->variance += variance;
		}
		passage->last = number + 1;
		passage->depth = MAX(passage->depth, i);
	}
	if (end > 1)
		passages[keys[end - 1]].self += weight;
}

static void add_functions(struct builder *builder, int side)
{
	struct diff *diff = builder->diff;
	u32 *numbers = id_map_cover(&builder->function_of_key, builder->passages.count);

	for (u32 key = 0; key < builder->passages.count; key++) {
		const struct passage *passage = &builder->passages.items[key];

		if (!passage->last)
			continue;
		if (!numbers[key]) {
			array_push(&diff->functions,
				   (struct change){ .name = key,
						    .in_kernel = is_kernel_name(
							    diff_name(&diff->names, key)) });
			numbers[key] = diff->functions.count;
		}

		struct change *function = &diff->functions.items[numbers[key] - 1];

		function->time[side] = passage->time;
		function->self[side] = passage->self;
		function->variance[side] = passage->variance;
		function->depth = MAX(function->depth, passage->depth);
	}
	builder->passages.count = 0;
}

static void add_side(struct builder *builder, struct diff_side sides[2], int side)
{
	const entry_list *entries = &sides[side].snapshot.entries;
	struct report report = { .profile = sides[side].profile, .labeler = sides[side].labeler };
	struct diff *diff = builder->diff;
	number_list *steps = &diff->paths.steps;
	struct translator translator;
	struct stack_namer namer;

	translator_init(&translator, &diff->names, sides, side);
	stack_namer_init(&namer, &report, false);
	array_for_each(entry, entries) {
		double variance = side_variance(&sides[side], entry);
		size_t first = steps->count;

		entries_look_ahead(report.profile, entries, entry);
		stack_namer_add(&namer, &entry->key, steps);
		translate_path(&translator, steps->items + first, steps->count - first);
		find_keys(builder, steps->items + first, steps->count - first);
		add_passages(builder, entry - entries->items, entry, variance);

		struct change *stack = find_stack(builder, first);

		stack->state = entry->key.state;
		stack->time[side] += entry->tally.weight;
		stack->variance[side] += variance;
		diff->total[side] += entry->tally.weight;
	}
	add_functions(builder, side);
	diff->duration[side] = sides[side].duration;
	stack_namer_deinit(&namer);
	translator_deinit(&translator);
}

void diff_init(struct diff *diff, struct diff_side sides[2], bool by_share, bool every_stack)
{
	struct builder builder = { diff };

	*diff = (struct diff){ .by_share = by_share };
	add_side(&builder, sides, NEW); /* first, so that stacks are spelt as they are now */
	add_side(&builder, sides, OLD);
	table_free(&builder.stack_of_hash);
	array_free(&builder.function_of_key);
	array_free(&builder.passages);
	array_free(&builder.keys);
	diff_rank(diff, every_stack);
}

void diff_deinit(struct diff *diff)
{
	array_free(&diff->functions);
	array_free(&diff->stacks);
	diff_names_free(&diff->names);
	path_set_free(&diff->paths);
}

bool diff_may_mislead(const struct diff *diff)
{
	const u64 *duration = diff->duration;

	return !diff->by_share &&
	       MAX(duration[OLD], duration[NEW]) / 3 > MIN(duration[OLD], duration[NEW]) / 2;
}
