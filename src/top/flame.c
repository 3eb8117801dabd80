/* A flame graph that hangs from its root. An item is a box, and a line has several. */
#include "top/graph.h"
#include "top/keys.h"

static void add_box(struct scene *scene, u32 node, u32 from, u32 to)
{
	struct item item = graph_item(scene, node);

	item.line = scene->tree.items[node].depth;
	item.from = from;
	item.to = to;
	scene_add_item(scene, item);
}

/* The box that is zoomed in on and its callers take the whole width. */
static u32 add_widest_boxes(struct scene *scene)
{
	auto_array ARRAY(u32) callers = { 0 };
	u32 widest = scene->tree.count - 1;

	while (widest && scene->facts[widest].key != scene->choices->spot.zoom)
		widest--;
	for (u32 node = widest; node; node = scene->facts[node].parent)
		array_push(&callers, node);
	add_box(scene, 0, 0, scene->width);
	while (callers.count)
		add_box(scene, callers.items[--callers.count], 0, scene->width);
	return widest;
}

static void build_flame(struct scene *scene)
{
	graph_of_stacks(scene);
	if (!scene->matched)
		return;

	const struct tree_node *nodes = scene->tree.items;
	double scale = (double)scene->width / nodes[add_widest_boxes(scene)].total;

	for (size_t at = scene->items.count - 1; at < scene->items.count; at++) {
		struct item box = scene->items.items[at];
		const struct tree_node *node = &nodes[box.index];
		double edge = box.from + 0.5;

		for (u32 child = node->first_child; child < node->first_child + node->children;
		     child++) {
			u32 from = edge, to;

			edge += nodes[child].total * scale;
			to = MIN((u32)edge, box.to);
			if (to > from)
				add_box(scene, child, from, to);
		}
	}
}

static void head_flame(struct scene *scene, struct page *page)
{
	const struct item *box = scene_item(scene);

	if (!box)
		return;

	u64 total = scene->tree.items[box->index].total;

	page_format(page, BOLD, "%s  %s  ", figure_share(total, scene->selection.weight).text,
		    figure_estimate(figure_time(total), scene->selection.estimated).text);
	page_put(page, BOLD, page_text(page, graph_step(scene, box->index).name));
	page_format(page, DIM, "  %s", page_text(page, box->function.dso));
}

static const char *colour_of(struct scene *scene, const struct item *box)
{
	static const char *const colours[] = {
		[STYLE_RUNNING] = "30;42",
		[STYLE_RUNNABLE] = "30;43",
		[STYLE_BLOCKED] = "30;46",
	};

	if (box == scene_item(scene))
		return "1;7";
	if (scene_matches(scene, graph_step(scene, box->index).name))
		return "4;30;45";
	return colours[graph_style(scene, box->index)];
}

static void show_boxes(struct scene *scene, struct page *page, size_t line)
{
	array_for_each(box, &scene->items) {
		if (box->line != line)
			continue;

		size_t room = box->to - box->from - 1;
		auto_array text_buffer text = { 0 };

		text_add(&text, "|");
		if (room > 2)
			text_add_fitted(&text, page_text(page, graph_step(scene, box->index).name),
					room);
		page_format(page, PLAIN, "%*s", (int)(box->from - MIN(page->column, box->from)),
			    "");
		if (page->report->colour)
			fprintf(page->out, "\033[%sm", colour_of(scene, box));
		page_format(page, PLAIN, "%s%*s", text.items,
			    (int)(room + 1 - MIN(text_width(text.items), room + 1)), "");
		if (page->report->colour)
			fputs("\033[m", page->out);
	}
}

static bool press_in_flame(struct scene *scene, u32 key)
{
	const struct item *box = scene_item(scene);

	if (!box ||
	    (key != PRESS_UP && key != PRESS_DOWN && key != PRESS_LEFT && key != PRESS_RIGHT))
		return false;
	array_for_each(other, &scene->items) {
		bool beside = other->line == box->line;

		if (key == PRESS_UP   ? other->index == scene->facts[box->index].parent :
		    key == PRESS_DOWN ? other->index &&
						scene->facts[other->index].parent == box->index :
		    key == PRESS_LEFT ? beside && other + 1 == box :
					beside && other == box + 1) {
			scene_move_to(scene, other - scene->items.items);
			break;
		}
	}
	return true;
}

const struct pane flame_pane = {
	.name = "Flame",
	.hints = "Enter zoom  Esc back  c callers",
	.build = build_flame,
	.heading = head_flame,
	.line = show_boxes,
	.press = press_in_flame,
};
