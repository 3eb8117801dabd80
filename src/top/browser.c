/* The browser's state, and what keys do to it. */
#include "top/browser.h"

#include <wchar.h>
#include <wctype.h>

#include "base/clock.h"
#include "top/keys.h"

#define LONGEST_HISTORY 256
#define LONGEST_INPUT 1024
#define CONTROL(letter) ((letter)&0x1f)

const struct pane *const numbered_panes[] = { &functions_pane, &tree_pane, &threads_pane,
					      &flame_pane, &summary_pane };

struct browser *browser_create(const struct profile *profile, struct feed *feed,
			       const struct browser_options *options)
{
	struct browser *browser = xcalloc(1, sizeof(*browser));

	*browser = (struct browser){
		.options = *options,
		.feed = feed,
		.report = { .profile = profile,
			    .labeler = labeler_create(profile, options->labels),
			    .filtered = options->filtered,
			    .colour = true },
		.choices = { .spot.pane = &functions_pane,
			     .mode = options->mode == MODE_ON_OFF_CPU ? MODE_MIXED : options->mode,
			     .frames = options->frames,
			     .each_thread = options->each_thread },
		.width = 100,
		.cumulative = options->cumulative || options->file,
	};
	browser->report.labeler->names_are_final = options->file;
	return browser;
}

static void outdate(struct browser *browser)
{
	scene_destroy(browser->scene);
	browser->scene = NULL;
}

void browser_destroy(struct browser *browser)
{
	if (!browser)
		return;
	outdate(browser);
	window_free(&browser->window);
	labeler_destroy(browser->report.labeler);
	array_free(&browser->choices.threads.serials);
	array_free(&browser->choices.search);
	table_free(&browser->choices.folds);
	array_free(&browser->history);
	array_free(&browser->path);
	array_free(&browser->notice);
	free(browser);
}

struct scene *browser_scene(struct browser *browser)
{
	if (browser->scene && browser->scene->width != browser->width)
		outdate(browser);
	if (!browser->scene)
		browser->scene = scene_create(&browser->report, &browser->window, &browser->choices,
					      browser->width);
	return browser->scene;
}

/* Decay goes on behind a paused screen. */
void browser_update(struct browser *browser)
{
	struct window window =
		feed_take(browser->feed, browser->cumulative ? NEVER : browser->options.half_life);

	if (browser->paused) {
		window_free(&window);
		return;
	}
	outdate(browser);
	window_free(&browser->window);
	browser->window = window;
}

static const char *default_path(char *path, size_t size)
{
	time_t now = time(NULL);
	struct tm local;

	strftime(path, size, "bprof-top-%Y%m%d-%H%M%S.txt", localtime_r(&now, &local));
	return path;
}

/* The source is held only while the file is made in memory. */
static void write_stacks(struct browser *browser, FILE *out, const struct format *format)
{
	struct report report = browser_scene(browser)->report;

	report.colour = false;
	feed_hold(browser->feed);
	format->write(out, &report);
	feed_release(browser->feed);
}

static void save(struct browser *browser)
{
	char name[64];
	const char *path =
		browser->path.count ? browser->path.items : default_path(name, sizeof(name));
	const struct format *format = format_by_ending(path);
	auto_free char *bytes = NULL;
	struct error error;
	size_t size;

	if ((format && format->needs_history) || has_ending(path, ".bprof")) {
		text_add(
			&browser->notice,
			"Not saved: that needs a timeline, which `bprof mixed -o` keeps. Try .svg");
		return;
	}

	FILE *out = open_memstream(&bytes, &size);

	if (format && format->write != write_text)
		write_stacks(browser, out, format);
	else
		browser_write(browser, out, SIZE_MAX);
	fclose(out);

	int status = browser->options.save(path, bytes, size, &error);

	text_add(&browser->notice, status ? "Not saved: " : "Saved ");
	text_add_printable(&browser->notice, status ? error.message : path);
}

static void edit(text_buffer *text, u32 key)
{
	char bytes[MB_LEN_MAX + 1] = "";

	if (key == PRESS_ESCAPE || key == CONTROL('u')) {
		text->count = 0;
	} else if (key == PRESS_BACKSPACE) {
		while (text->count && (text->items[--text->count] & 0xc0) == 0x80)
			;
	} else if (key < PRESS_UP && iswprint(key) && text->count < LONGEST_INPUT) {
		wcrtomb(bytes, key, &(mbstate_t){ 0 });
	}
	text_add_printable(text, bytes);
}

static void press_at_prompt(struct browser *browser, u32 key)
{
	if (browser->prompt == PROMPT_SAVE && key == PRESS_ENTER)
		save(browser);
	if (browser->prompt == PROMPT_SAVE) {
		edit(&browser->path, key);
	} else {
		edit(&browser->choices.search, key);
		outdate(browser);
	}
	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		browser->prompt = PROMPT_NONE;
}

static void switch_to(struct browser *browser, const struct pane *pane)
{
	struct spot *spot = &browser->choices.spot;

	*spot = (struct spot){ pane, .of_chosen_threads = spot->of_chosen_threads };
}

static void remember_spot(struct browser *browser)
{
	struct spot *spots = browser->history.items;

	if (browser->history.count == LONGEST_HISTORY)
		memmove(spots, spots + 1, --browser->history.count * sizeof(*spots));
	array_push(&browser->history, browser->choices.spot);
}

static void go_back(struct browser *browser)
{
	struct spot *spot = &browser->choices.spot;
	bool is_aside = spot->pane == &help_pane || spot->pane == &calls_pane;

	if (browser->choices.search.count && !is_aside)
		edit(&browser->choices.search, PRESS_ESCAPE);
	else if (browser->history.count)
		*spot = browser->history.items[--browser->history.count];
	else
		*spot = (struct spot){ is_aside ? &functions_pane : spot->pane };
}

static void go_into(struct browser *browser, bool to_calls)
{
	struct scene *scene = browser_scene(browser);
	struct choices *choices = &browser->choices;
	const struct pane *pane = choices->spot.pane;
	const struct item *item = scene_item(scene);

	if (item && pane == &flame_pane && !to_calls) {
		remember_spot(browser);
		choices->spot.zoom = item->key;
	} else if (item && pane == &threads_pane && !to_calls) {
		remember_spot(browser);
		array_free(&choices->threads.serials);
		choices->threads = scene_choose_threads(scene, item->index);
		choices->spot = (struct spot){ &functions_pane, .of_chosen_threads = true };
		edit(&choices->search, PRESS_ESCAPE);
	} else if (item && item->function.name) {
		remember_spot(browser);
		switch_to(browser, &calls_pane);
		choices->spot.function = item->function;
	}
}

static void turn_pane(struct browser *browser, size_t by)
{
	size_t at = 0, count = COUNT_OF(numbered_panes);

	while (at < count - 1 && numbered_panes[at] != browser->choices.spot.pane)
		at++;
	switch_to(browser, numbered_panes[(at + by) % count]);
}

static void turn_mode(struct browser *browser)
{
	enum view_mode *mode = &browser->choices.mode;

	if (browser->options.on_cpu && browser->options.off_cpu)
		*mode = *mode == MODE_MIXED  ? MODE_ON_CPU :
			*mode == MODE_ON_CPU ? MODE_OFF_CPU :
					       MODE_MIXED;
	else
		text_format(&browser->notice, "This profile has no %s",
			    browser->options.on_cpu ? "waits" : "on-CPU samples");
}

static void change_window(struct browser *browser, u32 key)
{
	if (browser->options.file) {
		text_add(&browser->notice, "A recording stands still: --time chooses a part of it");
		return;
	}
	browser->paused ^= key == 'p';
	browser->cumulative ^= key == 'd';
	/* A sum that began with decayed weights would be no sum. */
	if (key == 'z' || (key == 'd' && browser->cumulative)) {
		feed_clear(browser->feed);
		text_add(&browser->notice, "Starting afresh");
	}
}

/* Returns whether the key changed what the scene is made from. */
static bool choose(struct browser *browser, u32 key)
{
	struct choices *choices = &browser->choices;
	struct spot *spot = &choices->spot;

	switch (key) {
	case '1' ... '0' + COUNT_OF(numbered_panes):
		switch_to(browser, numbered_panes[key - '1']);
		return true;
	case '\t':
	case PRESS_BACK_TAB:
		turn_pane(browser, key == '\t' ? 1 : COUNT_OF(numbered_panes) - 1);
		return true;
	case PRESS_ENTER:
	case PRESS_RIGHT:
	case 'c':
		go_into(browser, key == 'c');
		return true;
	case PRESS_ESCAPE:
	case PRESS_BACKSPACE:
	case PRESS_LEFT:
		go_back(browser);
		return true;
	case '?':
	case PRESS_HELP:
		if (spot->pane == &help_pane) {
			go_back(browser);
		} else {
			remember_spot(browser);
			switch_to(browser, &help_pane);
		}
		return true;
	case 'm':
		turn_mode(browser);
		return true;
	case 'f':
		choices->frames = (choices->frames + 1) % FRAMES_COUNT;
		return true;
	case 's':
		spot->order = spot->pane->orders[spot->order + 1] ? spot->order + 1 : 0;
		spot->cursor = 0;
		return true;
	case 't':
		choices->each_thread ^= true;
		return true;
	case 'i':
		choices->shows_idle ^= true;
		return true;
	case 'p':
	case 'd':
	case 'z':
		change_window(browser, key);
		return false;
	case '/':
		if (spot->pane->only_scrolls || spot->pane == &calls_pane)
			switch_to(browser, &functions_pane);
		browser->prompt = PROMPT_SEARCH;
		edit(&choices->search, PRESS_ESCAPE);
		return true;
	case 'w':
		browser->prompt = PROMPT_SAVE;
		edit(&browser->path, PRESS_ESCAPE);
		return false;
	default:
		return false;
	}
}

/* Drawing brings a text's first line back within bounds. */
static bool move(struct browser *browser, u32 key)
{
	struct spot *spot = &browser->choices.spot;
	bool back = key == PRESS_UP || key == PRESS_PAGE_UP || key == PRESS_HOME;
	size_t by = key == PRESS_UP || key == PRESS_DOWN  ? 1 :
		    key == PRESS_HOME || key == PRESS_END ? UINT32_MAX :
							    MAX(browser->body_lines, 1);

	if (!back && key != PRESS_DOWN && key != PRESS_PAGE_DOWN && key != PRESS_END)
		return false;

	size_t at = spot->pane->only_scrolls ? spot->first_line : browser_scene(browser)->cursor;

	at = back ? at - MIN(at, by) : at + by;
	if (spot->pane->only_scrolls)
		spot->first_line = at;
	else
		scene_move_to(browser->scene, at);
	return true;
}

bool browser_press(struct browser *browser, u32 key)
{
	const struct pane *pane = browser->choices.spot.pane;

	browser->notice.count = 0;
	if (browser->prompt) {
		press_at_prompt(browser, key);
		return true;
	}
	key = key == 'k' ? PRESS_UP :
	      key == 'j' ? PRESS_DOWN :
	      key == 'h' ? PRESS_LEFT :
	      key == 'l' ? PRESS_RIGHT :
			   key;
	if (pane->press && pane->press(browser_scene(browser), key))
		return true;
	if (!move(browser, key) && choose(browser, key))
		outdate(browser);
	return key != 'q' && key != 'Q';
}
