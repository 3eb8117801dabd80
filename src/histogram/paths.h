/*
 * Weighted sequences of numbers, such as stacks of texts, and the tree that they form. This is how
 * entries are collapsed by name. A zeroed set is empty.
 */
#pragma once

#include "base/array.h"

struct path {
	size_t start; /* in the set's steps */
	size_t depth;
	u64 weight;
};

struct path_set {
	ARRAY(u32) steps;
	ARRAY(struct path) paths;
};

void path_set_free(struct path_set *set);

/* Push a path's steps, then end it. */
void path_set_end_path(struct path_set *set, u64 weight);

/* Turns round that many steps. */
void steps_reverse(u32 *steps, size_t count);

/* Sorts by steps, with a prefix before its extensions, and makes equal paths one. */
void path_set_sort(struct path_set *set);

struct tree_node {
	u32 step;
	u32 depth;		   /* the root's is 0 */
	u32 first_child, children; /* consecutive, heaviest first */
	u64 total, self;
};

/* Node 0 is the root, which has no step. A parent comes before its children. */
typedef ARRAY(struct tree_node) call_tree;

/* From a set in any order, without the branches that weigh less than `least`. */
call_tree path_set_tree(const struct path_set *set, u64 least);
