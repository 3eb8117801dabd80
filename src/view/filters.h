/* The mode and filters as the user gave them, before they meet a profile. */
#pragma once

#include <regex.h>

#include "base/parse.h"
#include "view/filter_file.h"
#include "view/view.h"

typedef ARRAY(regex_t *) pattern_list;

enum side {
	INCLUDE,
	EXCLUDE,
	SIDE_COUNT,
};

struct filters {
	bool any; /* but the mode */
	bool has_mode;
	enum view_mode mode;
	number_list pids[SIDE_COUNT], tids[SIDE_COUNT], cpus; /* sorted */
	pattern_list process_names[SIDE_COUNT], thread_names[SIDE_COUNT], functions[SIDE_COUNT];
	u32 hidden_states; /* a bit for each enum thread_state */
	u64 min_wait, max_wait;
	time_rules times;
};

void filters_init(struct filters *filters);
void filters_deinit(struct filters *filters);

int filters_set(struct filters *filters, const char *name, const char *value, struct error *error);

bool numbers_contain(const number_list *numbers, u32 number);
bool patterns_match(const pattern_list *patterns, const char *text);

/* By its ids and names. */
bool filters_keep_thread(const struct filters *filters, const struct profile *profile,
			 thread_id id);
