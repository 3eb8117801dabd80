#include <criterion/criterion.h>

#include "histogram/paths.h"
#include "support/random.h"

#define PATHS 400
#define LEAST 30

/* The same paths as strings of digits, to add up the plain way. */
static char words[PATHS][8];
static u64 weights[PATHS];

static u64 weight_of(const char *prefix, bool whole)
{
	u64 sum = 0;

	for (size_t i = 0; i < PATHS; i++)
		if (!strncmp(words[i], prefix, strlen(prefix) + whole))
			sum += weights[i];
	return sum;
}

static void check_node(const call_tree *tree, const struct tree_node *node, const char *prefix)
{
	const struct tree_node *children = tree->items + node->first_child;
	u32 expected_children = 0;
	char longer[16];

	cr_assert_eq(node->total, weight_of(prefix, false));
	cr_assert_eq(node->self, weight_of(prefix, true));
	for (unsigned step = 0; step < 3; step++) {
		snprintf(longer, sizeof(longer), "%s%u", prefix, step);
		expected_children += weight_of(longer, false) >= LEAST;
	}
	cr_assert_eq(node->children, expected_children);
	for (u32 i = 0; i < node->children; i++) {
		cr_assert(!i || children[i - 1].total >= children[i].total);
		snprintf(longer, sizeof(longer), "%s%u", prefix, children[i].step);
		check_node(tree, &children[i], longer);
	}
}

Test(paths, every_branch_of_the_tree_weighs_what_passes_through_it)
{
	for (u64 round = 0; round < 20; round++) {
		cleanup(path_set_free) struct path_set set = { 0 };
		u64 seed = round;

		memset(words, 0, sizeof(words));
		for (size_t i = 0; i < PATHS; i++) {
			for (u64 at = 0, depth = random_below(&seed, 8); at < depth; at++) {
				words[i][at] = '0' + random_below(&seed, 1 + at % 3);
				array_push(&set.steps, words[i][at] - '0');
			}
			path_set_end_path(&set, weights[i] = 1 + random_below(&seed, 20));
		}

		u32 last_nodes[PATHS];
		auto_array call_tree tree = path_set_traced_tree(&set, LEAST, last_nodes);

		check_node(&tree, tree.items, "");
		for (size_t i = 0; i < PATHS; i++) {
			char kept[8];

			strcpy(kept, words[i]);
			while (weight_of(kept, false) < LEAST)
				kept[strlen(kept) - 1] = '\0';
			cr_assert_eq(tree.items[last_nodes[i]].depth, strlen(kept));
			cr_assert_eq(tree.items[last_nodes[i]].total, weight_of(kept, false));
		}
	}
}

Test(paths, lines_are_spelt_in_the_order_of_their_bytes)
{
	/* Some are prefixes of others, followed by bytes on either side of a semicolon. */
	static const char *const names[] = {
		"a", "a:", "a<", "eight by", "eight by!", "eight byte"
	};
	cleanup(intern_free) struct intern texts = { 0 };
	cleanup(path_set_free) struct path_set set = { 0 };
	cleanup(spelling_free) struct spelling spelling = { 0 };
	text_buffer lines[PATHS] = { 0 };
	u64 seed = 1;

	for (size_t i = 0; i < PATHS; i++) {
		for (u64 at = 0, depth = 1 + random_below(&seed, 40); at < depth; at++) {
			const char *name = names[random_below(&seed, 8) ?
							 0 :
							 random_below(&seed, COUNT_OF(names))];

			text_format(&lines[i], "%s%s", at ? ";" : "", name);
			array_push(&set.steps, intern_add(&texts, name, strlen(name)));
		}
		path_set_end_path(&set, 1);
	}

	auto_free u32 *order = path_set_order_as_text(&set, &texts);

	for (size_t i = 0; i < PATHS; i++) {
		spelling_move_to(&spelling, &set, path_set_in_order(&set, order, i), &texts);
		cr_assert_str_eq(spelling.text.items, lines[order[i]].items);
		cr_assert(!i || strcmp(lines[order[i - 1]].items, spelling.text.items) <= 0);
	}
	for (size_t i = 0; i < PATHS; i++)
		array_free(&lines[i]);
}
