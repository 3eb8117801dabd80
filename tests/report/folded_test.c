#include <criterion/criterion.h>

#include "base/text.h"
#include "support/made_up.h"
#include "support/random.h"
#include "support/shell.h"

static struct made_up *made;
static thread_id app;

static void set_up(void)
{
	made = made_up_profile(true, true);
	app = made_up_thread(made, "app", 10, "app", 10);
}

TestSuite(folded, .init = set_up);

#define assert_shows(arguments, expected)                          \
	do {                                                       \
		const char *shown = made_up_show(made, arguments); \
		cr_assert_str_eq(shown, expected, "%s", shown);    \
	} while (0)

Test(folded, a_wait_ends_in_its_state_and_its_runnable_tail_is_a_line_of_its_own)
{
	made_up_run(made, app, "main work", 3 * MILLISECOND);
	made_up_wait(made, app, "main libc:read k:schedule", 10 * MILLISECOND, REASON_PIPE)
		->woken -= MILLISECOND;
	made_up_wait(made, app, "main libc:fsync", MILLISECOND, REASON_DISK)->state =
		STATE_UNINTERRUPTIBLE;
	assert_shows("-f", "app;main;fsync;[uninterruptible] 1000\n"
			   "app;main;read;schedule_[k];[runnable] 1000\n"
			   "app;main;read;schedule_[k];[sleeping] 9000\n"
			   "app;main;work 3000\n");
}

Test(folded, weights_are_rounded_once_after_threads_and_processes_are_merged)
{
	for (u32 id = 20; id < 30; id++)
		made_up_run(made, made_up_thread(made, "app", id, "other", id), "main", 400);
	assert_shows("-f -o all.json", "app;main 4\n");
	assert_shows("-f", "app;main 4\n");
}

Test(folded, threads_follow_the_process_with_their_ids)
{
	made_up_run(made, app, "main", MILLISECOND);
	made_up_run(made, made_up_thread(made, "app", 10, "worker", 11), "main", MILLISECOND);
	assert_shows("-f --threads", "app;app/10;main 1000\napp;worker/11;main 1000\n");
}

Test(folded, leaving_out_frames_keeps_all_the_time)
{
	made_up_run(made, app, "cut work", MILLISECOND);
	made_up_run(made, app, "k:kthread", 2 * MILLISECOND);
	made_up_run(made, app, "", 4 * MILLISECOND)->user = STACK_LOST;
	assert_shows("-f -U", "app 2000\napp;[lost] 4000\napp;[truncated];work 1000\n");
	assert_shows("-f -K", "app 1000\napp;[lost] 4000\napp;kthread_[k] 2000\n");
}

Test(folded, a_waker_follows_the_blocked_part_with_its_frames_innermost_first)
{
	struct sample waking = *made_up_run(made, app, "give libc:write k:wake_up", MILLISECOND);
	struct sample *wait = made_up_wait(made, app, "take", 3 * MILLISECOND, REASON_PIPE);

	wait->woken -= MILLISECOND;
	wait->waker = made_up_thread(made, "other", 20, "giver", 21);
	wait->waker_user = waking.user;
	wait->waker_kernel = waking.kernel;
	made_up_wait(made, app, "nap", MILLISECOND, REASON_SLEEP)->flags =
		SAMPLE_WOKEN_BY_INTERRUPT;
	assert_shows("-f", "app;give;write;wake_up_[k] 1000\n"
			   "app;nap;[sleeping];[woken by interrupt] 1000\n"
			   "app;take;[runnable] 1000\n"
			   "app;take;[sleeping];[woken by giver];wake_up_[k];write;give 2000\n");
}

Test(folded, a_name_that_ends_in_a_number_is_not_taken_for_a_weight)
{
	made_up_run(made, made_up_thread(made, "job 7", 20, "job 7", 20), "", MILLISECOND);
	assert_shows("-f", "job_7 1000\n");
}

Test(folded, agrees_with_awk_and_sort_on_random_stacks)
{
	static const char *const names[] = { "a", "a.b", "a:", "a<", "ab", "b", "é" };
	auto_free char *path = xasprintf("%s/plain", scratch_folder());
	FILE *plain = fopen(path, "w");
	u64 seed = 7;

	for (unsigned i = 0; i < 5000; i++) {
		auto_array text_buffer stack = { 0 };
		unsigned weight = 1 + random_below(&seed, 100);

		text_add(&stack, "");
		for (u64 depth = random_below(&seed, 7); depth--;)
			text_format(&stack, " %s", names[random_below(&seed, COUNT_OF(names))]);
		made_up_run(made, app, stack.items, weight * MICROSECOND);
		fprintf(plain, "app%s\t%u\n", stack.items, weight);
	}
	fclose(plain);
	made_up_show(made, "-o ours.folded");
	shell_ok(
		"tr ' ' ';' <plain | awk '{ sum[$1] += $2 } END { for (s in sum) print s, sum[s] }' |"
		"LC_ALL=C sort | cmp - ours.folded");
}
