/* One pass over a recording through a view, pulled a sample or an interval at a time. */
#pragma once

#include "library/catalog.h"
#include "recording/reader.h"

struct reading;

/* The recording and the view are borrowed, and must not change meanwhile. */
int reading_create(struct recording *recording, struct view *view, struct label_options options,
		   struct reading **out, struct error *error);
void reading_destroy(struct reading *reading);

/* Each returns 1, or 0 at the end. */
int reading_next_sample(struct reading *reading, const struct bprof_sample **out,
			struct error *error);
int reading_next_interval(struct reading *reading, const struct bprof_interval **out,
			  struct error *error);
