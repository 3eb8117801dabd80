/* Stacks as the graphical formats show them: paths of boxes. A zeroed flame is empty. */
#pragma once

#include "histogram/paths.h"
#include "report/report.h"

/* web/data.js has the same. */
enum box_kind {
	BOX_PROCESS,
	BOX_THREAD,
	BOX_MARK,  /* "[truncated]", "[lost]" */
	BOX_STATE, /* "[sleeping: lock]" */
	BOX_USER,
	BOX_INLINED,
	BOX_JIT,
	BOX_KERNEL,
	BOX_OF_WAKER = 8, /* added to the kind of all that follows a state */
};

struct box {
	u32 name, dso; /* in the flame's texts. A name has its tag, as in folded stacks */
	u32 kind;
};

struct flame {
	struct intern texts, boxes;
	struct path_set set; /* a step is a box's id */
};

void flame_free(struct flame *flame);

u32 flame_add_box(struct flame *flame, const char *name, const char *dso, enum box_kind kind);

/* A path for each entry, laid out as in report_add_stacks, but with the reason in the state. */
void flame_add_entries(struct flame *flame, const struct report *report, const entry_list *entries,
		       bool threads);

static inline const struct box *flame_box(const struct flame *flame, u32 id)
{
	return intern_get(&flame->boxes, id).bytes;
}

static inline const char *flame_text(const struct flame *flame, u32 id)
{
	return intern_get(&flame->texts, id).bytes;
}
