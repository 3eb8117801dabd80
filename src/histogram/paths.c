#include "histogram/paths.h"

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
	array_push(&set->paths, (struct path){ start, set->steps.count - start, weight });
}

void steps_reverse(u32 *steps, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		u32 kept = steps[i];

		steps[i] = steps[count - 1 - i];
		steps[count - 1 - i] = kept;
	}
}

/* Paths that agree in their first `depth` steps. */
struct run {
	struct path *paths;
	size_t count, depth;
};

static s64 step_at(const struct path_set *set, const struct path *path, size_t depth)
{
	return depth < path->depth ? (s64)set->steps.items[path->start + depth] : -1;
}

/* Stacks share long prefixes. Skipping one path by path reads memory in order. */
static size_t shared_depth(const struct path_set *set, struct run run)
{
	const u32 *first = set->steps.items + run.paths[0].start;
	size_t shared = run.paths[0].depth;

	for (size_t i = 1; i < run.count && shared > run.depth; i++) {
		const u32 *steps = set->steps.items + run.paths[i].start;
		size_t limit = MIN(shared, run.paths[i].depth);

		for (shared = run.depth; shared < limit && steps[shared] == first[shared];)
			shared++;
	}
	return shared;
}

static void swap(struct path *a, struct path *b)
{
	struct path kept = *a;

	*a = *b;
	*b = kept;
}

/* A three-way quicksort on one step at a time. Equal paths leave their weight to the first. */
void path_set_sort(struct path_set *set)
{
	auto_array ARRAY(struct run) pending = { 0 };
	u64 random = 1;
	size_t kept = 0;

	array_push(&pending, (struct run){ set->paths.items, set->paths.count });
	while (pending.count) {
		struct run run = pending.items[--pending.count];

		if (run.count < 2)
			continue;
		run.depth = shared_depth(set, run);
		random = random * 6364136223846793005 + 1;

		s64 pivot = step_at(set, &run.paths[(random >> 32) % run.count], run.depth);
		size_t less = 0, more = run.count;

		for (size_t i = 0; i < more;) {
			s64 step = step_at(set, &run.paths[i], run.depth);

			if (step < pivot)
				swap(&run.paths[less++], &run.paths[i++]);
			else if (step > pivot)
				swap(&run.paths[--more], &run.paths[i]);
			else
				i++;
		}
		array_push(&pending, (struct run){ run.paths, less, run.depth });
		array_push(&pending, (struct run){ run.paths + more, run.count - more, run.depth });
		if (pivot >= 0) {
			array_push(&pending,
				   (struct run){ run.paths + less, more - less, run.depth + 1 });
			continue;
		}
		for (size_t i = less + 1; i < more; i++) {
			run.paths[less].weight += run.paths[i].weight;
			run.paths[i].weight = 0;
		}
	}
	array_for_each(path, &set->paths)
		if (path->weight)
			set->paths.items[kept++] = *path;
	set->paths.count = kept;
}

struct branch {
	struct tree_node node;
	struct run run;
};

static int heaviest_first(const void *left, const void *right)
{
	const struct tree_node *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: COMPARE(a->step, b->step);
}

call_tree path_set_tree(const struct path_set *set, u64 least)
{
	auto_array ARRAY(struct branch) branches = { 0 };
	struct branch root = { .run = { set->paths.items, set->paths.count } };
	call_tree tree = { 0 };

	array_for_each(path, &set->paths)
		root.node.total += path->weight;
	array_push(&branches, root);

	for (size_t at = 0; at < branches.count; at++) {
		struct tree_node node = branches.items[at].node;
		struct run run = branches.items[at].run;

		node.first_child = branches.count;
		for (size_t i = 0; i < run.count;) {
			s64 step = step_at(set, &run.paths[i], node.depth);
			struct branch child = { { step, node.depth + 1 }, { &run.paths[i] } };

			for (; i < run.count && step_at(set, &run.paths[i], node.depth) == step;
			     i++) {
				child.node.total += run.paths[i].weight;
				child.run.count++;
			}
			if (step < 0)
				node.self = child.node.total;
			else if (child.node.total >= least)
				array_push(&branches, child);
		}
		node.children = branches.count - node.first_child;
		qsort(branches.items + node.first_child, node.children, sizeof(struct branch),
		      heaviest_first);
		array_push(&tree, node);
	}
	return tree;
}
