/* A profile's threads, frames and call chains in the library's public form, each made once. */
#pragma once

#include <bprof/report.h>

#include "base/table.h"
#include "profile/label.h"
#include "view/view.h"

struct chain {
	bool kept; /* by the function filters */
	size_t depth;
	const struct bprof_frame *frames[];
};

struct catalog {
	const struct profile *profile;
	struct view *view;
	struct labeler *labeler;
	struct labeler *plain; /* without addresses, which only unknown symbols show */
	struct column threads, mappings, frames;
	ARRAY(const struct bprof_frame *) frame_of_label;
	struct table chains; /* by their two stacks */
	size_t chain_bytes;
	label_list labels;
};

struct catalog *catalog_create(const struct profile *profile, struct view *view,
			       struct label_options options);
void catalog_destroy(struct catalog *catalog);

const struct bprof_thread *catalog_thread(struct catalog *catalog, thread_id id);

/* Lasts until the next call. */
const struct chain *catalog_chain(struct catalog *catalog, stack_id user, stack_id kernel);

/* Warms the caches for the chains of samples that will soon be asked for. */
void catalog_look_ahead(const struct catalog *catalog, const struct sample *coming, size_t count);
