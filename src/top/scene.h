/*
 * One window as the user has chosen to see it, and the panes that show it. A scene is made anew
 * when the window or a choice changes. For one thread. Panes write to a page, and know no terminal.
 */
#pragma once

#include "base/table.h"
#include "histogram/paths.h"
#include "report/text.h"
#include "top/feed.h"

enum frames {
	FRAMES_BRIEF, /* no start-up code, and a wait ends at the call that the program made */
	FRAMES_ALL,
	FRAMES_USER,
	FRAMES_KERNEL,
	FRAMES_COUNT,
};

struct function {
	text_id name, dso; /* the name is 0 for none */
};

/* The threads of one line of the threads pane. */
struct thread_choice {
	text_id name;	    /* 0 for all threads */
	ARRAY(u32) serials; /* ascending */
	/* Of a pool, whose later members belong to it too; or else 0. */
	text_id program_stem, name_stem;
	u32 last_serial; /* of any thread, when it was chosen */
};

/* What going back returns to. */
struct spot {
	const struct pane *pane;
	struct function function; /* of the calls pane */
	bool of_chosen_threads;
	u64 zoom;   /* the key of the flame's widest box, or 0 */
	u64 cursor; /* an item's key, or 0 to stay on the first */
	size_t first_line;
	unsigned order; /* among the pane's */
};

struct choices {
	struct spot spot;
	enum view_mode mode;
	enum frames frames;
	bool shows_idle, each_thread;
	struct thread_choice threads;
	text_buffer search;
	struct table folds; /* by key: branches that were opened or closed by hand */
};

/* Something that the cursor can be on. */
struct item {
	u64 key;   /* the same from one window to the next, and never 0 */
	u32 index; /* of the pane's row, group or node; in a text, where the line starts */
	u32 line;
	struct function function;
	/* In a tree. */
	u32 level;
	bool is_branch, is_open, is_closed;
	bool more_below[DEEPEST_INDENT];
	/* In a flame. */
	u32 from, to;
};

/* What a tree's node lacks. */
struct node_facts {
	u64 key;
	u32 parent;
	u64 running, runnable, blocked;
};

struct scene {
	struct choices *choices;
	struct report report;
	struct snapshot snapshot; /* in the mode, and of the chosen threads */
	struct sites sites;
	struct groups groups;
	struct selection selection; /* without idle threads, if they are hidden */
	u32 hidden_threads;
	struct stack_reader reader; /* gives the chosen frames */
	struct column matches;	    /* by text */
	size_t width;

	/* The pane's. */
	ARRAY(struct item) items; /* by line */
	size_t cursor;
	u64 matched; /* the weight of the stacks that the search found, where that applies */
	row_list rows;
	struct function_columns columns;
	size_t name_width;
	u64 all_running;
	call_tree tree;
	struct node_facts *facts;
	struct column label_of_function;
	bool skips_nameless;
	char *text;
};

struct pane {
	const char *name;
	const char *hints;
	const char *orders[5]; /* that it can be sorted in */
	bool only_scrolls;
	void (*build)(struct scene *scene);
	/* These write one line, without its end. `heading` comes first, and may be NULL. */
	void (*heading)(struct scene *scene, struct page *page);
	void (*line)(struct scene *scene, struct page *page, size_t line);
	/* May be NULL. Returns whether the key was its own. */
	bool (*press)(struct scene *scene, u32 key);
};

extern const struct pane functions_pane, tree_pane, threads_pane, flame_pane, summary_pane,
	calls_pane, help_pane;

/* `report` gives the profile and the labeler. The choices are borrowed. */
struct scene *scene_create(const struct report *report, const struct window *window,
			   struct choices *choices, size_t width);
void scene_destroy(struct scene *scene);

/* Whether there is a search, and it finds the text, in either letter case. */
bool scene_matches(struct scene *scene, text_id text);

void scene_add_item(struct scene *scene, struct item item);
void scene_move_to(struct scene *scene, size_t item);

/* The threads of that group, for choices->threads. The caller frees the serials. */
struct thread_choice scene_choose_threads(struct scene *scene, u32 index);

static inline const struct item *scene_item(const struct scene *scene)
{
	return scene->items.count ? &scene->items.items[scene->cursor] : NULL;
}

static inline bool scene_is_searching(const struct scene *scene)
{
	return scene->choices->search.count;
}

static inline u64 mix_key(u64 key, u64 more)
{
	key = (key ^ key >> 29 ^ more) * 0x9e3779b97f4a7c15 + more;
	return key ?: 1;
}
