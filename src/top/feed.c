#include "top/feed.h"

#include <math.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "histogram/histogram.h"

/* How far the stream had got at a checkpoint. */
struct progress {
	u64 elapsed;
	u64 shown; /* the part of that which passed the filters */
	struct quality quality;
};

struct feed {
	const struct profile *profile;
	struct view *view;
	struct histogram *histogram;
	struct sink sink, *next;
	int news;

	pthread_mutex_t mutex;
	pthread_cond_t changed;
	struct progress progress;
	bool ended, hold_is_wanted, is_held;

	/* The taker's. */
	struct progress taken;
	u64 duration;
};

static void pass_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct feed *feed = container_of(sink, struct feed, sink);

	feed->next->samples(feed->next, samples, count);
}

static void pass_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct feed *feed = container_of(sink, struct feed, sink);

	feed->next->intervals(feed->next, intervals, count);
}

static int announce(struct feed *feed, bool ended, struct error *error)
{
	const struct profile_run *run = &feed->profile->run;
	struct progress progress = { run->end - run->start, view_duration(feed->view, run),
				     run->quality };
	int status = feed->next->checkpoint(feed->next, error);

	pthread_mutex_lock(&feed->mutex);
	feed->progress = progress;
	feed->ended = ended;
	feed->is_held = true;
	pthread_cond_broadcast(&feed->changed);
	while (feed->hold_is_wanted)
		pthread_cond_wait(&feed->changed, &feed->mutex);
	feed->is_held = ended;
	pthread_mutex_unlock(&feed->mutex);
	eventfd_write(feed->news, 1);
	return status;
}

static int checkpoint(struct sink *sink, struct error *error)
{
	return announce(container_of(sink, struct feed, sink), false, error);
}

void feed_end(struct feed *feed)
{
	struct error never;

	view_finish(feed->view);
	announce(feed, true, &never);
}

int feed_create(const struct profile *profile, struct view *view, struct feed **out,
		struct sink **sink, struct error *error)
{
	struct feed *feed = xcalloc(1, sizeof(*feed));

	*feed = (struct feed){
		.profile = profile,
		.view = view,
		.sink = { pass_samples, pass_intervals, checkpoint },
		.news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};

	int status = feed->news < 0 ? fail(error, errno, "cannot follow the profile: %m") : 0;

	status = status ?:
			  histogram_create(profile, (struct histogram_keys){ .threads = true },
					   &feed->histogram, error);
	status = status ?:
			  view_open(view, profile, histogram_sink(feed->histogram), &feed->next,
				    error);
	if (status) {
		feed_destroy(feed);
		return status;
	}
	*out = feed;
	*sink = &feed->sink;
	return 0;
}

void feed_destroy(struct feed *feed)
{
	if (!feed)
		return;
	histogram_destroy(feed->histogram);
	close_at(&feed->news);
	free(feed);
}

int feed_news_fd(const struct feed *feed)
{
	return feed->news;
}

bool feed_has_ended(struct feed *feed)
{
	pthread_mutex_lock(&feed->mutex);
	bool ended = feed->ended;
	pthread_mutex_unlock(&feed->mutex);

	return ended;
}

static struct progress latest(struct feed *feed)
{
	pthread_mutex_lock(&feed->mutex);
	struct progress progress = feed->progress;
	pthread_mutex_unlock(&feed->mutex);

	return progress;
}

static struct window take(struct feed *feed, struct progress now, double keep)
{
	struct window window = {
		.snapshot = histogram_snapshot(feed->histogram, keep),
		.duration = feed->duration + now.shown - feed->taken.shown,
		.elapsed = now.elapsed,
		.quality = now.quality,
	};

	feed->taken = now;
	feed->duration = keep < 1 ? (u64)(window.duration * keep) : window.duration;
	return window;
}

static bool passes_filters(const struct entry_key *key, void *view)
{
	return view_keeps_stacks(view, key->user, key->kernel);
}

struct window feed_take(struct feed *feed, u64 half_life)
{
	struct progress now = latest(feed);
	double halvings = (double)(now.elapsed - feed->taken.elapsed) / half_life;
	struct window window = take(feed, now, half_life == NEVER ? 1 : exp2(-halvings));

	snapshot_filter(&window.snapshot, feed->profile, passes_filters, feed->view);
	return window;
}

void feed_clear(struct feed *feed)
{
	struct window last = take(feed, latest(feed), 0);

	window_free(&last);
}

void feed_hold(struct feed *feed)
{
	pthread_mutex_lock(&feed->mutex);
	feed->hold_is_wanted = true;
	while (!feed->is_held)
		pthread_cond_wait(&feed->changed, &feed->mutex);
	pthread_mutex_unlock(&feed->mutex);
}

void feed_release(struct feed *feed)
{
	pthread_mutex_lock(&feed->mutex);
	feed->hold_is_wanted = false;
	pthread_cond_broadcast(&feed->changed);
	pthread_mutex_unlock(&feed->mutex);
}
