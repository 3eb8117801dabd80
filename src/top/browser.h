/*
 * All of `bprof top` but the terminal: it takes windows from a feed and keys from the user, and
 * gives screens as text. For one thread, which need not be the stream's source.
 */
#pragma once

#include "top/scene.h"

struct browser_options {
	const char *target;   /* what is profiled, or NULL */
	const char *file;     /* the recording, or NULL if the profile is live */
	bool on_cpu, off_cpu; /* what the stream has */
	bool filtered;
	struct label_options labels;
	/* How it starts. */
	enum view_mode mode;
	enum frames frames;
	bool each_thread, cumulative;
	u64 half_life;
	int (*save)(const char *path, const char *bytes, size_t size, struct error *error);
};

enum prompt {
	PROMPT_NONE,
	PROMPT_SEARCH,
	PROMPT_SAVE,
};

struct browser {
	struct browser_options options;
	struct feed *feed;
	struct report report; /* what every scene's starts from */
	struct window window;
	struct choices choices;
	ARRAY(struct spot) history;
	struct scene *scene; /* NULL when it is out of date */
	size_t width, body_lines;
	bool paused, cumulative;
	enum prompt prompt;
	text_buffer path;   /* as it is being typed */
	text_buffer notice; /* shown until the next key */
};

/* The options' strings and the feed are borrowed. */
struct browser *browser_create(const struct profile *profile, struct feed *feed,
			       const struct browser_options *options);
void browser_destroy(struct browser *browser);

/* Takes a new window from the feed. */
void browser_update(struct browser *browser);

/* Returns false to quit. */
bool browser_press(struct browser *browser, u32 key);

/* Up to date, and borrowed until the next call. */
struct scene *browser_scene(struct browser *browser);

/* A screen for terminal_paint. The caller frees it. */
char *browser_draw(struct browser *browser, size_t lines, size_t columns);

/* The view as plain text, in at most that many lines of its pane. */
void browser_write(struct browser *browser, FILE *out, size_t lines);

extern const struct pane *const numbered_panes[5];
