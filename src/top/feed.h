/*
 * Carries the profile stream through the filters into the histogram engine, and hands another
 * thread what has been added up. The source waits for that thread only inside feed_hold.
 */
#pragma once

#include "histogram/snapshot.h"
#include "view/view.h"

/* The caller owns it. */
struct window {
	struct snapshot snapshot; /* the filters have been applied */
	u64 duration;		  /* that it covers, decayed as its weights are */
	u64 elapsed;		  /* since the profile's start */
	struct quality quality;	  /* of the whole profile */
};

struct feed;

/* The view is borrowed. `sink` is for the source. */
int feed_create(const struct profile *profile, struct view *view, struct feed **out,
		struct sink **sink, struct error *error);
void feed_destroy(struct feed *feed);

/* For the source, once it has no more to add. */
void feed_end(struct feed *feed);

/* The rest are for any one thread. */

/* An eventfd that counts the checkpoints and the end. */
int feed_news_fd(const struct feed *feed);
bool feed_has_ended(struct feed *feed);

/* What came earlier counts half as much for each `half_life` since, which may be NEVER. */
struct window feed_take(struct feed *feed, u64 half_life);
/* The next window starts now. */
void feed_clear(struct feed *feed);

/* Stops the source at its next checkpoint, so that the whole profile may be read meanwhile. */
void feed_hold(struct feed *feed);
void feed_release(struct feed *feed);

static inline void window_free(struct window *window)
{
	snapshot_free(&window->snapshot);
}
