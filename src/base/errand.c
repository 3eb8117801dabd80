#include "base/errand.h"

#include "base/clock.h"
#include "base/signals.h"

/* Patience is spent in slices, so that a stop of bprof itself uses up only one. */
#define SLICE (50 * MILLISECOND)
#define SLICES 20
#define SLICES_AFTER_A_HANG 4
#define MAX_ABANDONED 256

struct runner {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	errand_step *work; /* NULL when idle */
	errand_step *discard;
	void *job;
	bool dismissed;
};

static void *serve(void *argument)
{
	struct runner *runner = argument;

	pthread_mutex_lock(&runner->lock);
	while (!runner->dismissed) {
		if (!runner->work) {
			pthread_cond_wait(&runner->changed, &runner->lock);
			continue;
		}
		pthread_mutex_unlock(&runner->lock);
		runner->work(runner->job);
		pthread_mutex_lock(&runner->lock);
		if (!runner->dismissed)
			runner->work = NULL;
		pthread_cond_signal(&runner->changed);
	}
	pthread_mutex_unlock(&runner->lock);
	if (runner->work)
		runner->discard(runner->job);
	free(runner);
	return NULL;
}

static struct runner *start_runner(void)
{
	struct runner *runner = xcalloc(1, sizeof(*runner));

	pthread_mutex_init(&runner->lock, NULL);
	pthread_cond_init(&runner->changed, NULL);
	if (!thread_start(&runner->thread, "bprof-errand", serve, runner))
		return runner;
	free(runner);
	return NULL;
}

/* Called with the lock held. The runner frees itself. */
static pthread_t dismiss(struct errands *errands)
{
	struct runner *runner = errands->runner;
	pthread_t thread = runner->thread;

	errands->runner = NULL;
	runner->dismissed = true;
	pthread_cond_signal(&runner->changed);
	pthread_mutex_unlock(&runner->lock);
	return thread;
}

static bool run(struct errands *errands, errand_step *work, errand_step *discard, void *job,
		u64 slices)
{
	if (!errands->runner && errands->abandoned < MAX_ABANDONED)
		errands->runner = start_runner();

	struct runner *runner = errands->runner;

	if (!runner) {
		discard(job);
		return false;
	}
	pthread_mutex_lock(&runner->lock);
	runner->work = work;
	runner->discard = discard;
	runner->job = job;
	pthread_cond_signal(&runner->changed);
	for (; slices && runner->work; slices--) {
		struct timespec until = to_timespec(clock_read(CLOCK_REALTIME) + SLICE);

		pthread_cond_timedwait(&runner->changed, &runner->lock, &until);
	}
	if (!runner->work) {
		pthread_mutex_unlock(&runner->lock);
		return true;
	}
	errands->abandoned++;
	pthread_detach(dismiss(errands));
	return false;
}

bool errand_run(struct errands *errands, errand_step *work, errand_step *discard, void *job)
{
	return run(errands, work, discard, job, errands->abandoned ? SLICES_AFTER_A_HANG : SLICES);
}

bool errand_run_alone(errand_step *work, errand_step *discard, void *job, u64 deadline)
{
	cleanup(errands_free) struct errands errands = { 0 };

	return run(&errands, work, discard, job,
		   milliseconds_until(deadline) * MILLISECOND / SLICE + 1);
}

void errands_free(struct errands *errands)
{
	if (!errands->runner)
		return;
	pthread_mutex_lock(&errands->runner->lock);
	pthread_join(dismiss(errands), NULL);
}
