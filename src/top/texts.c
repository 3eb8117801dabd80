/* The panes that are only read: the text report, and help. */
#include "top/scene.h"

static const char help[] =
	"Views      1 functions   2 call tree   3 threads   4 flame graph   5 summary\n"
	"           Tab goes to the next\n"
	"Moving     arrows or h j k l, Page Up, Page Down, Home, End\n"
	"Enter      a function's callers, callees and lines; only these threads; zoom\n"
	"c          callers, callees and lines, from the flame graph too\n"
	"Esc        ends the search, or goes back\n"
	"← → Space  close and open a branch; + marks one that is closed\n"
	"m          mode: mixed, on-CPU, off-CPU\n"
	"f          frames: brief, all, user, kernel. Brief leaves out start-up code,\n"
	"           and ends a wait at the call that the program made\n"
	"s          sort by the next column\n"
	"/          search for a part of a name\n"
	"t          each thread apart, or alike ones together\n"
	"i          show or hide idle threads\n"
	"p          pause the screen; capture goes on\n"
	"d          window: decaying or cumulative\n"
	"z          start the window afresh\n"
	"w          save this view; .svg, .folded and the like save its stacks\n"
	"q          quit\n"
	"\n"
	"SELF is time in a function itself, and TOTAL includes its callees.\n"
	"~ marks an estimate. Green is running, yellow waiting for a CPU, cyan blocked.\n";

/* Takes over the text. */
static void list_lines(struct scene *scene, char *text)
{
	scene->text = text;
	for (char *line = text + strspn(text, "\n"), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		*end = '\0';
		scene_add_item(scene, (struct item){ scene->items.count + 1, line - text,
						     scene->items.count });
	}
}

static void build_help(struct scene *scene)
{
	list_lines(scene, xstrdup(help));
}

static void build_summary(struct scene *scene)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct page page = page_open(out, &scene->report);

	show_sections(&page, &scene->sites, &scene->groups);
	page_close(&page);
	fclose(out);
	list_lines(scene, text);
}

static void show_line(struct scene *scene, struct page *page, size_t line)
{
	fputs(scene->text + scene->items.items[line].index, page->out);
}

const struct pane summary_pane = {
	.name = "Summary",
	.hints = "↑↓ scroll",
	.only_scrolls = true,
	.build = build_summary,
	.line = show_line,
};

const struct pane help_pane = {
	.name = "Help",
	.hints = "Esc back",
	.only_scrolls = true,
	.build = build_help,
	.line = show_line,
};
