/*
 * Weighted sequences of numbers, such as stacks of texts, their order and the tree that they form.
 * This is how entries are collapsed by name. A zeroed set is empty.
 */
#pragma once

#include "base/intern.h"
#include "base/parse.h"
#include "base/text.h"

struct path {
	size_t start; /* in the set's steps */
	u32 depth;
	u32 index; /* in the set */
	u64 weight;
};

struct path_set {
	number_list steps;
	ARRAY(struct path) paths;
};

void path_set_free(struct path_set *set);

/* Push a path's steps, then end it. */
void path_set_end_path(struct path_set *set, u64 weight);

/* Turns round that many steps. */
void steps_reverse(u32 *steps, size_t count);

static inline const u32 *path_steps(const struct path_set *set, const struct path *path)
{
	return set->steps.items + path->start;
}

static inline bool paths_equal(const struct path_set *set, const struct path *a,
			       const struct path *b)
{
	return a->depth == b->depth &&
	       !memcmp(path_steps(set, a), path_steps(set, b), a->depth * sizeof(u32));
}

size_t paths_shared_steps(const struct path_set *set, const struct path *a, const struct path *b);

/* Indexes of the paths, by steps, with a prefix before its extensions. The caller frees them. */
u32 *path_set_order(const struct path_set *set, u32 step_limit);

/* The same for steps that are ids of `texts`, in the order of their bytes joined by semicolons. */
u32 *path_set_order_as_text(const struct path_set *set, const struct intern *texts);

/* Paths spelt one after another. Those in order share most, so only the rest is built anew. */
struct spelling {
	text_buffer text;
	const u32 *steps;
	ARRAY(size_t) ends; /* of each step's text */
};

void spelling_free(struct spelling *spelling);

/* Sets `text` to the steps' texts, joined by semicolons. The path has at least one. */
void spelling_move_to(struct spelling *spelling, const struct path_set *set,
		      const struct path *path, const struct intern *texts);

/* Path number `position` in an order. Has those that follow it ready in the cache. */
const struct path *path_set_in_order(const struct path_set *set, const u32 *order, size_t position);

struct tree_node {
	u32 step;
	u32 depth;		   /* the root's is 0 */
	u32 first_child, children; /* consecutive, heaviest first */
	u64 total, self;
};

/* Node 0 is the root, which has no step. A parent comes before its children. */
typedef ARRAY(struct tree_node) call_tree;

/* Without the branches that weigh less than `least`. */
call_tree path_set_tree(const struct path_set *set, u64 least);

/* Also gives for each path the last node that the tree has of it. */
call_tree path_set_traced_tree(const struct path_set *set, u64 least, u32 *last_nodes);
