/* Lays out a browser's screen: two lines of heading, the tabs, any deadlock, the pane, the keys. */
#include "report/quality.h"
#include "top/browser.h"

#define NARROWEST_PAGE 40
/* With fewer lines than these, the pane gets the room of the tabs, and then of the headings. */
#define LINES_FOR_TABS 10
#define LINES_FOR_HEADINGS 5

static const char *mode_title(enum view_mode mode)
{
	return mode == MODE_ON_CPU ? "on-CPU" : mode == MODE_OFF_CPU ? "off-CPU" : "mixed";
}

static void show_title(const struct browser *browser, struct scene *scene, struct page *page)
{
	const struct browser_options *options = &browser->options;
	auto_array text_buffer text = { 0 };

	if (browser->paused)
		page_put(page, ALERT, "PAUSED  ");
	if (browser->choices.spot.of_chosen_threads)
		text_format(&text, "Only %s", page_text(page, browser->choices.threads.name));
	else if (scene->groups.list.count)
		describe_subject(&text, &scene->report, &scene->groups, options->target);
	else
		text_add_printable(&text, options->target ?: "bprof");
	if (scene->groups.list.count) {
		text_add(&text, ": ");
		describe_cpu_use(&text, &scene->report, &scene->groups);
	}
	page_put(page, BOLD, text.items);
	page_end_line(page);
}

static void show_window(const struct browser *browser, struct scene *scene, struct page *page)
{
	const struct window *window = &browser->window;
	auto_array text_buffer text = { 0 };

	page_put(page, BOLD, mode_title(browser->choices.mode));
	text_add(&text, browser->options.filtered ? ", filtered, " : ", ");
	if (browser->options.file) {
		text_format(&text, "%s of ", figure_time(window->duration).text);
		text_add_printable(&text, basename(browser->options.file));
	} else if (browser->cumulative) {
		text_format(&text, "cumulative over %s", figure_time(window->duration).text);
	} else {
		text_format(&text, "decaying, in effect %s", figure_time(window->duration).text);
	}
	page_format(page, PLAIN, "%s; ", text.items);
	text.count = 0;
	describe_quality(&text, &window->quality);
	if (!window->quality.lost_records)
		text_add(&text, ", 0 lost");
	page_put(page, window->quality.lost_records ? ALERT : DIM, text.items);
	page_end_line(page);
}

/* What the pane leaves out, and how it is ordered. */
static void show_choices(const struct browser *browser, struct scene *scene, struct page *page)
{
	static const char *const frames[] = { NULL, "all", "user", "kernel" };
	const struct choices *choices = &browser->choices;
	const struct pane *pane = choices->spot.pane;
	bool of_stacks = pane != &threads_pane && !pane->only_scrolls;

	if (choices->search.count && pane != &calls_pane && !pane->only_scrolls) {
		page_format(page, ALERT, " /%s", choices->search.items);
		if (of_stacks)
			page_format(
				page, PLAIN, " %s%s ",
				scene->matched ?
					figure_share(scene->matched, scene->selection.weight).text :
					"0%",
				pane == &functions_pane ? " self" : "");
	}
	if (scene->hidden_threads && of_stacks)
		page_format(page, PLAIN, " %u idle threads hidden (i) ", scene->hidden_threads);
	if (choices->spot.order)
		page_format(page, PLAIN, " by %s ", pane->orders[choices->spot.order]);
	if (frames[choices->frames])
		page_format(page, PLAIN, " %s frames", frames[choices->frames]);
	page_end_line(page);
}

static void show_tabs(const struct browser *browser, struct page *page)
{
	for (size_t i = 0; i < COUNT_OF(numbered_panes); i++) {
		bool current = numbered_panes[i] == browser->choices.spot.pane;

		page_format(page, current ? BOLD : DIM, current ? "[%zu %s]" : " %zu %s ", i + 1,
			    numbered_panes[i]->name);
	}
}

static struct page open_page(FILE *out, const struct report *report)
{
	struct page page = page_open(out, report);

	page.width = MAX(report->columns, NARROWEST_PAGE);
	return page;
}

/* It matters more than any pane, so it stands above all but the summary, which has it already. */
static void show_any_deadlock(struct scene *scene, struct page *page, size_t most_lines)
{
	auto_free char *text = NULL;
	size_t size;

	if (scene->choices->spot.pane->only_scrolls)
		return;

	struct page apart = open_page(open_memstream(&text, &size), page->report);

	show_deadlocks(&apart, &scene->sites);
	fclose(apart.out);
	page_close(&apart);
	for (char *rest = text, *line; most_lines-- && (line = strtok_r(rest, "\n", &rest));) {
		fputs(line, page->out);
		page_end_line(page);
	}
}

static void show_heading(struct scene *scene, struct page *page)
{
	if (!scene->choices->spot.pane->heading)
		return;
	scene->choices->spot.pane->heading(scene, page);
	page_end_line(page);
}

static const char *why_empty(const struct browser *browser, const struct scene *scene)
{
	if (!browser->window.elapsed && !browser->options.file)
		return "Starting...";
	if (scene->selection.entries.count)
		return browser->choices.spot.pane == &calls_pane ?
			       "No stack in this window has the function. Esc goes back." :
			       "Nothing matches the search. Esc ends it.";
	if (browser->window.snapshot.entries.count && !browser->choices.spot.of_chosen_threads)
		return scene->report.on_cpu ? "Nothing ran in this window. m shows the waits." :
					      "Nothing waited in this window. m shows what ran.";
	return browser->options.filtered ? "No sample in this window passed the filters." :
					   "No samples in this window.";
}

/* In reverse across the screen, and in one colour, which reads better so. */
static void show_cursor_line(struct scene *scene, struct page *page, size_t line)
{
	fputs("\033[7m", page->out);
	scene->report.colour = false;
	scene->choices->spot.pane->line(scene, page, line);
	page_format(page, PLAIN, "%*s", (int)page_room(page) + 1, "");
	scene->report.colour = true;
	fputs("\033[m", page->out);
}

static size_t line_count(const struct scene *scene)
{
	return scene->items.count ? scene->items.items[scene->items.count - 1].line + 1 : 0;
}

static void show_lines(const struct browser *browser, struct scene *scene, struct page *page,
		       size_t first, size_t count)
{
	const struct pane *pane = scene->choices->spot.pane;
	bool has_cursor = scene->report.colour && !pane->only_scrolls && pane != &flame_pane;

	if (!scene->items.count && count) {
		page_put(page, PLAIN, why_empty(browser, scene));
		page_end_line(page);
	}
	for (size_t line = first; line < line_count(scene) && line - first < count; line++) {
		if (has_cursor && line == scene->cursor)
			show_cursor_line(scene, page, line);
		else
			pane->line(scene, page, line);
		page_end_line(page);
	}
}

static size_t scroll(struct scene *scene, size_t room)
{
	struct spot *spot = &scene->choices->spot;
	size_t count = line_count(scene), first = MIN(spot->first_line, count - MIN(count, room));

	if (!spot->pane->only_scrolls && count && room) {
		size_t line = scene_item(scene)->line;

		first = CLAMP(first, line - MIN(line, room - 1), line);
	}
	return spot->first_line = first;
}

/* As many as fit. */
static void show_hints(const struct browser *browser, struct page *page)
{
	const struct pane *pane = browser->choices.spot.pane;
	bool is_live = !browser->options.file;
	const char *hints[] = {
		"q quit",
		"? help",
		"m mode",
		"/ search",
		pane->hints,
		pane->orders[0] ? "s sort" : "",
		is_live ? "p pause" : "",
		"w save",
		"f frames",
		is_live ? "d decay" : "",
	};

	for (size_t i = 0; i < COUNT_OF(hints); i++)
		if (*hints[i] && text_width(hints[i]) <= page_room(page))
			page_format(page, DIM, "%s  ", hints[i]);
}

static void show_last_line(const struct browser *browser, struct page *page)
{

	if (browser->prompt) {
		bool saves = browser->prompt == PROMPT_SAVE;
		const text_buffer *typed = saves ? &browser->path : &browser->choices.search;
		auto_array text_buffer fitted = { 0 };

		page_put(page, BOLD, saves ? "Save as: " : "Search: ");
		text_add_fitted(&fitted, typed->items, page_room(page) - 1);
		page_format(page, PLAIN, "%s_", fitted.items);
		if (saves && !typed->count)
			page_put(page, DIM, "  Enter names it by the time, Esc cancels");
	} else if (browser->notice.count) {
		page_put(page, BOLD, browser->notice.items);
	} else {
		show_hints(browser, page);
	}
}

char *browser_draw(struct browser *browser, size_t lines, size_t columns)
{
	browser->width = MAX(columns, 1);

	struct scene *scene = browser_scene(browser);
	char *text;
	size_t size;
	struct page page = open_page(open_memstream(&text, &size), &scene->report);
	bool has_last_line =
		lines >= LINES_FOR_HEADINGS || browser->prompt || browser->notice.count;

	if (lines >= LINES_FOR_HEADINGS) {
		show_title(browser, scene, &page);
		show_window(browser, scene, &page);
	}
	if (lines >= LINES_FOR_TABS) {
		show_tabs(browser, &page);
		show_choices(browser, scene, &page);
		show_any_deadlock(scene, &page, lines / 4);
	}
	show_heading(scene, &page);

	size_t end = lines - MIN(lines, has_last_line);

	browser->body_lines = end - MIN(end, page.lines);
	show_lines(browser, scene, &page, scroll(scene, browser->body_lines), browser->body_lines);
	while (page.lines < end)
		page_end_line(&page);
	if (has_last_line)
		show_last_line(browser, &page);
	fclose(page.out);
	page_close(&page);
	return text;
}

void browser_write(struct browser *browser, FILE *out, size_t lines)
{
	struct report report = browser->report;

	report.colour = false;

	struct scene *scene =
		scene_create(&report, &browser->window, &browser->choices, browser->width);
	struct page page = open_page(out, &scene->report);

	show_title(browser, scene, &page);
	show_window(browser, scene, &page);
	show_choices(browser, scene, &page);
	show_any_deadlock(scene, &page, SIZE_MAX);
	show_heading(scene, &page);
	show_lines(browser, scene, &page, 0, lines);
	page_close(&page);
	scene_destroy(scene);
}
