#include "histogram/paths.h"

#include "base/table.h"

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
};

static void fill_buckets(struct grower *grower, struct run run)
{
	cleanup(table_free) struct table numbers = { 0 }; /* by step: 1 + its bucket */

	grower->buckets.count = 0;
	for (size_t i = 0; i < run.count; i++) {
		s64 step = step_at(grower->set, &run.paths[i], run.depth);
		uintptr_t number = (uintptr_t)table_get(&numbers, step);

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
static u64 branch_out(struct grower *grower, struct run run)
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

		if (bucket->step < 0) {
			self = bucket->weight;
		} else if (bucket->weight >= grower->least) {
			child.run.depth = shared_depth(grower->set, child.run);
			array_push(&grower->branches, child);
		}
	}
	return self;
}

/* From the root down, so that the paths of a light branch are not read any further. */
call_tree path_set_tree(const struct path_set *set, u64 least)
{
	size_t count = set->paths.count;
	auto_free struct path *paths = xcalloc(2 * count + 1, sizeof(*paths));
	auto_free u32 *bucket_of_path = xcalloc(count + 1, sizeof(u32));
	struct grower grower = { set, least, .bucket_of_path = bucket_of_path, paths + count };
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
			node.self = branch_out(&grower, branch.run);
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
