/* A flame graph as a picture: it has no script, so that a tracker or a chat will show it. */
#include "report/figures.h"
#include "report/flame.h"
#include "report/quality.h"

#define WIDTH 1200
#define MARGIN 10
#define GRAPH_WIDTH (WIDTH - 2 * MARGIN)
#define HEADING_HEIGHT 54
#define ROW_HEIGHT 17
#define CHARACTER_WIDTH 6.7 /* of a monospaced font at 11 px */
#define BOXES_PER_PIXEL 2

enum shade {
	SHADE_RUNNING,
	SHADE_RUNNABLE,
	SHADE_BLOCKED,
	SHADE_LOST,
	SHADE_COUNT,
};

/* The colours of web/style.css. */
#define WAKER_COLOUR "#e3dff0"
static const struct {
	const char *name, *user, *kernel;
} shades[SHADE_COUNT] = {
	{ "running", "#f9a965", "#e88a45" },
	{ "runnable", "#faf08c", "#eadf6a" },
	{ "blocked", "#9ccbf5", "#74aae6" },
	{ "lost", "#c8c8c8", "#c8c8c8" },
};

struct placed_node {
	u64 before; /* the weight to its left */
	u64 by_shade[SHADE_COUNT];
};

struct picture {
	FILE *out;
	struct flame flame;
	call_tree tree;
	struct placed_node *placed; /* by node */
	u32 rows;
};

/* At most `limit` characters. U+FFFE and U+FFFF are valid UTF-8, but end an XML document. */
static void write_escaped(FILE *out, const char *text, size_t limit)
{
	for (const char *at = text; *at && limit--; text = at) {
		u32 character = utf8_next(&at);

		if (character == '<' || character == '>' || character == '&')
			fprintf(out, "&#%u;", character);
		else if (character == 0xfffe || character == 0xffff)
			fputc('?', out);
		else
			fwrite(text, 1, at - text, out);
	}
}

/* East Asian characters take two cells, so all beyond the alphabets are given two. */
static size_t characters_in(const char *text, size_t cells, bool *all)
{
	size_t count = 0;

	for (size_t used = 0; *text; count++) {
		used += utf8_next(&text) < 0x1100 ? 1 : 2;
		if (used > cells) {
			*all = false;
			return count;
		}
	}
	*all = true;
	return count;
}

static void write_fitted(FILE *out, const char *text, double room)
{
	bool all;
	size_t count = characters_in(text, room / CHARACTER_WIDTH, &all);

	write_escaped(out, text, count - !all);
	if (!all)
		fputs("…", out);
}

static enum shade shade_of(enum thread_state state)
{
	if (state_is_blocked(state))
		return SHADE_BLOCKED;
	return state == STATE_RUNNING  ? SHADE_RUNNING :
	       state == STATE_RUNNABLE ? SHADE_RUNNABLE :
					 SHADE_LOST;
}

static void shade_nodes(struct picture *picture, const entry_list *entries, const u32 *last_nodes)
{
	struct placed_node *placed = picture->placed;

	for (size_t i = 0; i < entries->count; i++)
		placed[last_nodes[i]].by_shade[shade_of(entries->items[i].key.state)] +=
			entries->items[i].tally.weight;
	for (size_t id = picture->tree.count; id--;) {
		const struct tree_node *node = &picture->tree.items[id];

		for (u32 child = node->first_child; child < node->first_child + node->children;
		     child++)
			for (unsigned shade = 0; shade < SHADE_COUNT; shade++)
				placed[id].by_shade[shade] += placed[child].by_shade[shade];
	}
}

static void lay_out(struct picture *picture, const struct report *report)
{
	const entry_list *entries = &report->snapshot->entries;
	auto_free u32 *last_nodes = xcalloc(entries->count, sizeof(*last_nodes));

	flame_add_entries(&picture->flame, report, entries, report->options.threads);
	picture->tree = path_set_traced_tree(
		&picture->flame.set,
		MAX(report->snapshot->weight / GRAPH_WIDTH / BOXES_PER_PIXEL, 1), last_nodes);
	picture->placed = xcalloc(picture->tree.count, sizeof(*picture->placed));
	for (u32 id = 0; id < picture->tree.count; id++) {
		const struct tree_node *node = &picture->tree.items[id];
		u64 before = picture->placed[id].before;

		for (u32 child = node->first_child; child < node->first_child + node->children;
		     child++) {
			picture->placed[child].before = before;
			before += picture->tree.items[child].total;
		}
		picture->rows = node->depth + 1;
	}
	shade_nodes(picture, entries, last_nodes);
}

static const char *colour_of(const struct box *box, enum shade shade)
{
	if (box && box->kind >= BOX_OF_WAKER)
		return WAKER_COLOUR;
	return box && box->kind == BOX_KERNEL ? shades[shade].kernel : shades[shade].user;
}

static void write_node(const struct picture *picture, u32 id)
{
	const struct tree_node *node = &picture->tree.items[id];
	const struct placed_node *placed = &picture->placed[id];
	const struct box *box = id ? flame_box(&picture->flame, node->step) : NULL;
	const char *name = box ? flame_text(&picture->flame, box->name) : "all";
	u64 whole = picture->tree.items[0].total;
	double scale = (double)GRAPH_WIDTH / whole, width = node->total * scale;
	double left = MARGIN + placed->before * scale, x = left;
	double gapped = width > 3 ? (width - 1) / width : 1;
	u32 y = HEADING_HEIGHT + node->depth * ROW_HEIGHT;
	FILE *out = picture->out;

	fputs("<g><title>", out);
	write_escaped(out, name, SIZE_MAX);
	fprintf(out, " (%s, ", figure_time(node->total).text);
	write_escaped(out, figure_share(node->total, whole).text, SIZE_MAX);
	fputs(")</title>", out);
	for (unsigned shade = 0; shade < SHADE_COUNT; shade++) {
		double part = placed->by_shade[shade] * scale * gapped;

		if (part >= 0.05)
			fprintf(out,
				"<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>",
				x, y, part, ROW_HEIGHT - 1, colour_of(box, shade));
		x += part;
	}
	if (width > 4 * CHARACTER_WIDTH) {
		fprintf(out, "<text x=\"%.1f\" y=\"%u\">", left + 3, y + 12);
		write_fitted(out, name, width - 5);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static void write_heading(const struct picture *picture, const struct report *report)
{
	const int legend_width = 130;
	auto_array text_buffer text = { 0 };
	int x = WIDTH - MARGIN;
	FILE *out = picture->out;

	for (unsigned shade = SHADE_COUNT; shade--;) {
		u64 time = picture->placed[0].by_shade[shade];

		if (!time)
			continue;
		x -= legend_width;
		fprintf(out,
			"<rect x=\"%d\" y=\"12\" width=\"12\" height=\"12\" fill=\"%s\"/>"
			"<text x=\"%d\" y=\"22\">%s ",
			x, shades[shade].user, x + 16, shades[shade].name);
		write_escaped(out, figure_share(time, report->snapshot->weight).text, SIZE_MAX);
		fputs("</text>\n", out);
	}

	describe_target(&text, report);
	fprintf(out, "<text x=\"%d\" y=\"22\" font-weight=\"bold\">", MARGIN);
	write_fitted(out, text.items, x - 2 * MARGIN);

	text.count = 0;
	describe_measure(&text, report);
	text_format(&text, " over %s, from ", figure_time(report->duration).text);
	describe_quality(&text, &report->profile->run.quality);
	text_add(&text, ". ");
	if (!report->snapshot->weight)
		describe_emptiness(&text, report);
	fprintf(out, "</text>\n<text x=\"%d\" y=\"40\" fill=\"#555\">", MARGIN);
	write_fitted(out, text.items, GRAPH_WIDTH);
	fputs("</text>\n", out);
}

void write_svg(FILE *out, const struct report *report)
{
	struct picture picture = { out };

	lay_out(&picture, report);

	u32 height = HEADING_HEIGHT + picture.rows * ROW_HEIGHT + MARGIN;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		"viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height);
	write_heading(&picture, report);
	for (u32 id = 0; id < picture.tree.count && picture.tree.items[0].total; id++)
		write_node(&picture, id);
	fputs("</svg>\n", out);
	flame_free(&picture.flame);
	array_free(&picture.tree);
	free(picture.placed);
}
