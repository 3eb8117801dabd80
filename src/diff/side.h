/* One of the two recordings of a comparison, added up through a view. */
#pragma once

#include "histogram/snapshot.h"
#include "profile/label.h"
#include "recording/reader.h"
#include "view/view.h"

enum {
	OLD,
	NEW
};

struct side_options {
	struct label_options labels;
	bool user_only, kernel_only;
};

/* A zeroed one is empty. */
struct diff_side {
	const struct profile *profile;
	struct labeler *labeler;
	struct snapshot snapshot;
	u64 duration;
	double wait_quantum; /* what a wait that was picked at random typically stands for */
};

/* The recording must outlive the side. */
int side_load(struct diff_side *side, struct recording *recording, struct view *view,
	      const struct side_options *options, struct error *error);
void side_free(struct diff_side *side);

/* How much an entry's time would vary, squared, between runs that did the same. */
double side_variance(const struct diff_side *side, const struct entry *entry);
