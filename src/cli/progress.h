/* What the user is told on standard error while bprof works. */
#pragma once

#include "profile/stream.h"

/* A line that stays, with whatever came from outside made printable. */
void say(const char *raw);
void say_format(const char *format, ...) printf_like(1);

/* A line that is redrawn in place, and only on a terminal. An empty one erases it. */
void progress_show(const char *line);

/* Passes the stream on, and shows how far the profile has got. */
struct progress_sink {
	struct sink sink, *next;
	const struct profile *profile;
	u64 duration;
	u64 reading_due; /* 0 for a live profile */
};

/* Returns the sink to feed, which is `next` itself unless progress is `wanted` and can be seen. */
struct sink *progress_sink_init(struct progress_sink *progress, struct sink *next,
				const struct profile *profile, u64 duration, bool wanted);
/* The same for a recording, and only once it has taken a while. */
struct sink *progress_sink_init_reading(struct progress_sink *progress, struct sink *next,
					const struct profile *profile);
