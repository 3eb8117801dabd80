/* Grows the tree of a set of paths. */
#include "base/table.h"
#include "histogram/paths.h"

#define LOOK_AHEAD 16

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

struct branch {
	struct tree_node node;
	struct run run;
};

static int heaviest_first(const void *left, const void *right)
{
	const struct tree_node *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: COMPARE(a->step, b->step);
}

/* The paths of a run that take one step next. */
struct bucket {
	s64 step;
	u64 weight;
	size_t count, end;
};

struct grower {
	const struct path_set *set;
	u64 least;
	ARRAY(struct branch) branches;
	ARRAY(struct bucket) buckets;
	u32 *bucket_of_path;
	struct path *spare;
	u32 *last_nodes;
};

static void fill_buckets(struct grower *grower, struct run run)
{
	cleanup(table_free) struct table numbers = { 0 }; /* by step: 1 + its bucket */

	grower->buckets.count = 0;
	for (size_t i = 0; i < run.count; i++) {
		const struct path *coming = &run.paths[MIN(i + LOOK_AHEAD, run.count - 1)];
		s64 step = step_at(grower->set, &run.paths[i], run.depth);
		uintptr_t number = (uintptr_t)table_get(&numbers, step);

		__builtin_prefetch(path_steps(grower->set, coming) + run.depth);
		if (!number) {
			array_push(&grower->buckets, (struct bucket){ step });
			table_put(&numbers, step, (void *)(number = grower->buckets.count));
		}
		grower->bucket_of_path[i] = number - 1;
		grower->buckets.items[number - 1].weight += run.paths[i].weight;
		grower->buckets.items[number - 1].count++;
	}
}

/* Brings together the paths of each child, and adds the heavy ones. Returns the self weight. */
static u64 branch_out(struct grower *grower, u32 node, struct run run)
{
	size_t start = 0;
	u64 self = 0;

	fill_buckets(grower, run);
	array_for_each(bucket, &grower->buckets) {
		bucket->end = start;
		start += bucket->count;
	}
	for (size_t i = 0; i < run.count; i++)
		grower->spare[grower->buckets.items[grower->bucket_of_path[i]].end++] =
			run.paths[i];
	memcpy(run.paths, grower->spare, run.count * sizeof(*run.paths));

	array_for_each(bucket, &grower->buckets) {
		struct branch child = {
			{ bucket->step, run.depth + 1, .total = bucket->weight },
			{ run.paths + bucket->end - bucket->count, bucket->count, run.depth + 1 },
		};

		if (bucket->step >= 0 && bucket->weight >= grower->least) {
			child.run.depth = shared_depth(grower->set, child.run);
			array_push(&grower->branches, child);
			continue;
		}
		if (bucket->step < 0)
			self = bucket->weight;
		for (size_t i = 0; grower->last_nodes && i < child.run.count; i++)
			grower->last_nodes[child.run.paths[i].index] = node;
	}
	return self;
}

/* From the root down, so that the paths of a light branch are not read any further. */
call_tree path_set_traced_tree(const struct path_set *set, u64 least, u32 *last_nodes)
{
	size_t count = set->paths.count;
	auto_free struct path *paths = xcalloc(2 * count + 1, sizeof(*paths));
	auto_free u32 *bucket_of_path = xcalloc(count + 1, sizeof(u32));
	struct grower grower = { set, least, .bucket_of_path = bucket_of_path, paths + count,
				 last_nodes };
	struct branch root = { .run = { paths, count } };
	call_tree tree = { 0 };

	for (size_t i = 0; i < count; i++)
		root.node.total += (paths[i] = set->paths.items[i]).weight;
	array_push(&grower.branches, root);

	for (size_t at = 0; at < grower.branches.count; at++) {
		struct branch branch = grower.branches.items[at], only_child = branch;
		struct tree_node node = branch.node;

		node.first_child = grower.branches.count;
		if (node.depth < branch.run.depth) {
			only_child.node.step =
				step_at(set, branch.run.paths, only_child.node.depth++);
			array_push(&grower.branches, only_child);
		} else {
			node.self = branch_out(&grower, at, branch.run);
		}
		node.children = grower.branches.count - node.first_child;
		qsort(grower.branches.items + node.first_child, node.children,
		      sizeof(struct branch), heaviest_first);
		array_push(&tree, node);
	}
	array_free(&grower.branches);
	array_free(&grower.buckets);
	return tree;
}

call_tree path_set_tree(const struct path_set *set, u64 least)
{
	return path_set_traced_tree(set, least, NULL);
}
