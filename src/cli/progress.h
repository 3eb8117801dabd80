/* One line on standard error that is redrawn in place, and only if that is a terminal. */
#pragma once

#include "profile/stream.h"

/* An empty line erases it. */
void progress_show(const char *line);

/* Passes the stream on, and shows how far the profile has got. */
struct progress_sink {
	struct sink sink, *next;
	const struct profile *profile;
	u64 duration;
};

/* Returns the sink to feed, which is `next` itself unless progress is `wanted` and can be seen. */
struct sink *progress_sink_init(struct progress_sink *progress, struct sink *next,
				const struct profile *profile, u64 duration, bool wanted);
