/* The panes with branches that fold: the call tree, and one function's callers and callees. */
#include "top/graph.h"
#include "top/keys.h"

/* Shares of the whole, as divisors. */
#define SHOWN_SHARE 200
#define OPENED_SHARE 25
/* Of the callers and callees, so that both fit on a screen. */
#define OPENED_DEPTH 4

/* What a fold points to. */
static const bool opened = true, closed = false;

/* A node that is yet to be listed. */
struct pending {
	struct item item;
	bool is_below_match;
	bool is_below_fold; /* it or a caller was opened by hand */
};

static bool is_kernel(const struct scene *scene, u32 node)
{
	const struct label *label = graph_step(scene, node).label;

	return label && label->kind == FRAME_KERNEL;
}

/* Heavy branches start open, down to where they enter the kernel or meet the search. */
static bool starts_open(struct scene *scene, const struct pending *pending)
{
	u32 index = pending->item.index, parent = scene->facts[index].parent;
	const struct tree_node *node = &scene->tree.items[index];

	if (scene->choices->spot.pane == &calls_pane)
		return node->depth == 1 ||
		       (pending->is_below_fold ?
				node->total > scene->tree.items[parent].total / 2 :
				pending->item.function.name && node->depth <= OPENED_DEPTH &&
					node->total > scene->matched / 4);
	if (scene_is_searching(scene))
		return !pending->is_below_match;
	if (is_kernel(scene, index) && graph_step(scene, parent).label && !is_kernel(scene, parent))
		return false;
	return !pending->item.is_branch || node->total >= scene->matched / OPENED_SHARE;
}

/* Small branches appear when their parent is opened by hand. */
static u32 shown_children(const struct scene *scene, u32 index, bool by_hand)
{
	const struct tree_node *node = &scene->tree.items[index];
	const struct tree_node *children = scene->tree.items + node->first_child;
	u64 least = by_hand ? 0 : MIN(scene->matched / SHOWN_SHARE, node->total / 20);
	u32 count = 0;

	while (count < node->children && children[count].total >= least)
		count++;
	return count;
}

/* An only child stands under its parent, so that a deep stack does not run off the screen. */
static struct pending child_of(struct scene *scene, const struct pending *parent, u32 nth,
			       u32 count)
{
	const struct tree_node *node = &scene->tree.items[parent->item.index];
	struct pending child = { graph_item(scene, node->first_child + nth) };
	struct item *item = &child.item;
	bool is_title = node->depth == 1 && scene->choices->spot.pane == &calls_pane;

	child.is_below_fold = parent->is_below_fold;
	child.is_below_match =
		parent->is_below_match || scene_matches(scene, graph_step(scene, item->index).name);
	item->is_branch = count > 1 || is_title || !node->depth;
	item->level = parent->item.level + (item->is_branch && node->depth);
	memcpy(item->more_below, parent->item.more_below, sizeof(item->more_below));
	if (item->is_branch && item->level < DEEPEST_INDENT)
		item->more_below[item->level] = nth + 1 < count;
	return child;
}

static void list_branches(struct scene *scene)
{
	auto_array ARRAY(struct pending) stack = { 0 };

	array_push(&stack, (struct pending){ 0 });
	while (stack.count) {
		struct pending at = stack.items[--stack.count];
		const bool *fold = table_get(&scene->choices->folds, at.item.key);
		u32 count = shown_children(scene, at.item.index, fold || !at.item.index);

		at.is_below_fold |= !!fold;
		if (at.item.index) {

			at.item.is_open = count && (fold ? *fold : starts_open(scene, &at));
			at.item.is_closed = count && !at.item.is_open;
			at.item.line = scene->items.count;
			scene_add_item(scene, at.item);
		}
		for (u32 nth = at.item.is_closed ? 0 : count; nth--;)
			array_push(&stack, child_of(scene, &at, nth, count));
	}
}

static void build_tree(struct scene *scene)
{
	graph_of_stacks(scene);
	list_branches(scene);
}

static void build_calls(struct scene *scene)
{
	/* Branches of one weight stand in the order of their texts. */
	labeler_add_text(scene->report.labeler, "Callers");
	labeler_add_text(scene->report.labeler, "Callees");
	graph_of_calls(scene);
	list_branches(scene);
}

static void head_tree(struct scene *scene, struct page *page)
{
	struct function function = scene->choices->spot.function;

	page_format(page, BOLD, " TOTAL    %cTIME  ", scene->selection.estimated ? '~' : ' ');
	if (scene->choices->spot.pane == &tree_pane) {
		page_put(page, BOLD, "CALL TREE");
		page_put(page, DIM, scene->skips_nameless ? "  skipping nameless callers (f)" : "");
		return;
	}
	page_put(page, BOLD, page_text(page, function.name));
	page_format(page, DIM, "  %s", page_text(page, function.dso));
}

static void show_branch(struct scene *scene, struct page *page, size_t line)
{
	const struct item *item = &scene->items.items[line];
	const struct tree_node *node = &scene->tree.items[item->index];
	struct step step = graph_step(scene, item->index);
	enum style state = graph_style(scene, item->index);
	auto_array text_buffer name = { 0 };

	page_right(page, scene->report.off_cpu ? state : PLAIN,
		   figure_share(node->total, scene->selection.weight).text, 6);
	page_right(page, PLAIN, figure_time(node->total).text, 9);
	page_skip_to(page, 17);
	page_tree_indent(page, item->more_below, item->level, item->is_branch);
	text_add_fitted(&name, page_text(page, step.name), MAX(page_room(page), 22) - 2);
	page_put(page,
		 scene_matches(scene, step.name) ? ALERT :
		 step.is_wait			 ? state :
		 step.label			 ? PLAIN :
						   BOLD,
		 name.items);
	if (item->is_closed)
		page_put(page, BOLD, " +");
	if (step.label && step.label->dso && step.label->named)
		page_format(page, DIM, "  %s", page_text(page, step.label->dso));
}

static bool press_in_tree(struct scene *scene, u32 key)
{
	const struct item *item = scene_item(scene);
	bool toggles = key == ' ' || (key == PRESS_ENTER && item && !item->function.name);

	if (!item || (!toggles && key != PRESS_LEFT && key != PRESS_RIGHT))
		return false;
	if (key == PRESS_RIGHT || (item->is_closed && toggles)) {
		table_put(&scene->choices->folds, item->key, (void *)&opened);
		scene_move_to(scene, scene->cursor + item->is_open);
	} else if (item->is_open) {
		table_put(&scene->choices->folds, item->key, (void *)&closed);
	} else if (key == PRESS_LEFT && scene->facts[item->index].parent) {
		scene->choices->spot.cursor = scene->facts[scene->facts[item->index].parent].key;
	}
	scene->items.count = scene->cursor = 0;
	list_branches(scene);
	return true;
}

const struct pane tree_pane = {
	.name = "Tree",
	.hints = "←→ fold  Enter callers",
	.build = build_tree,
	.heading = head_tree,
	.line = show_branch,
	.press = press_in_tree,
};

const struct pane calls_pane = {
	.name = "Calls",
	.hints = "←→ fold  Enter follow  Esc back",
	.build = build_calls,
	.heading = head_tree,
	.line = show_branch,
	.press = press_in_tree,
};
