#include <criterion/criterion.h>
#include <semaphore.h>

#include "base/clock.h"
#include "base/errand.h"

struct job {
	sem_t may_finish, discarded;
	int result;
};

static void work(void *argument)
{
	struct job *job = argument;

	sem_wait(&job->may_finish);
	job->result = 42;
}

static void discard(void *argument)
{
	sem_post(&((struct job *)argument)->discarded);
}

Test(errand, a_hung_job_is_abandoned_and_holds_up_no_other)
{
	static struct job hung, prompt;
	struct errands errands = { 0 };

	sem_init(&hung.may_finish, 0, 0);
	sem_init(&hung.discarded, 0, 0);
	sem_init(&prompt.may_finish, 0, 1);
	cr_assert(!errand_run(&errands, work, discard, &hung));
	cr_assert(errand_run(&errands, work, discard, &prompt) && prompt.result == 42);
	cr_assert(sem_trywait(&hung.discarded));
	sem_post(&hung.may_finish);
	sem_wait(&hung.discarded);
	errands_free(&errands);
}

static void note_thread(void *job)
{
	*(pid_t *)job = gettid();
}

Test(errand, one_that_runs_alone_shares_its_thread_with_no_other)
{
	pid_t first = 0, second = 0;

	cr_assert(errand_run_alone(note_thread, discard, &first, NEVER));
	cr_assert(errand_run_alone(note_thread, discard, &second, NEVER));
	cr_assert(first != gettid() && second != gettid() && first != second);
}

Test(errand, one_that_runs_alone_is_abandoned_at_its_deadline)
{
	static struct job hung;
	u64 deadline = clock_now() + 60 * MILLISECOND;

	sem_init(&hung.may_finish, 0, 0);
	sem_init(&hung.discarded, 0, 0);
	cr_assert(!errand_run_alone(work, discard, &hung, deadline));
	cr_assert(clock_now() >= deadline);
	sem_post(&hung.may_finish);
	sem_wait(&hung.discarded);
}
