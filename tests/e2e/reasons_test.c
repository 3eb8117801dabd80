/* Why threads wait, on which lock, and who ends the wait. */
#include "support/measure.h"

TestSuite(reasons, .timeout = 120);

/* The reason with the most time among the command's waits in that function. */
static void check_reason(const char *reason, const char *function, const char *command)
{
	char *top = shell_ok(
		"$BPROF offcpu --every-wait --include-function '^%s$' --sort reason -o out.csv -- %s;"
		"sed -n 2p out.csv",
		function, command);

	cr_assert(strstr(top, reason), "%s in %s: %s", reason, function, slurp("out.csv"));
}

Test(reasons, each_kind_of_wait_has_its_own)
{
	const char *kinds[][2] = { { "lock", "on_lock" },    { "poll", "on_poll" },
				   { "pipe", "on_pipe" },    { "network", "on_socket" },
				   { "sleep", "on_timer" },  { "child", "on_child" },
				   { "disk", "on_disk" },    { "page fault", "on_page" },
				   { "other", "on_eventfd" } };

	/* In the build's folder, since /tmp may be in memory. */
	shell_ok("$BPROF record --every-wait -- $W/reasons $W");
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		char *top = shell_ok(
			"$BPROF report --mode off-cpu --state sleeping,uninterruptible --include-function '^%s$' "
			"--sort reason --format csv | sed -n 2p",
			kinds[i][1]);

		cr_assert(strstr(top, kinds[i][0]), "%s: %s", kinds[i][1], top);
	}
	check_reason("preempted", "spin", "taskset -c 0 sh -c '$W/halves 1 100 & $W/halves 1 100'");
}

Test(reasons, a_wait_shows_the_thread_that_ended_it)
{
	struct outcome run = shell("$BPROF offcpu --wakers -f -- $W/timed handover 150");

	assert_near(folded_ms(run.out, ";take_baton;"), reported(run.err, "take_baton"), 0.03);
	assert_at_least(
		folded_share(run.out, ";take_baton;.*\\[sleeping\\]",
			     "\\[woken by giver\\];.*;sem_post;hand_over;giver;" THREAD_LAST),
		0.98);
}

Test(reasons, a_waker_outside_the_target_has_a_whole_stack_too)
{
	char *folded = shell_ok(
		START("$W/timed handover 100000") "$BPROF offcpu --wakers -f -t $P -d 0.6");

	assert_at_least(folded_share(folded, "\\[sleeping\\]",
				     "\\[woken by giver\\];.*;hand_over;giver;" THREAD_LAST),
			0.9);
	assert_absent(folded, ";giver;nap;.*woken by");
}

Test(reasons, a_timer_does_not_blame_the_thread_that_it_interrupted)
{
	char *folded = shell_ok("taskset -c 0 $BPROF offcpu --wakers -f -- "
				"sh -c '$W/timed split & $W/halves 600 3; kill $!'");

	cr_assert(folded_share(folded, ";sleeping_half;.*\\[sleeping\\]",
			       "\\[woken by (an )?interrupt\\]") == 1,
		  "%s", folded);
	assert_absent(folded, ";sleeping_half;.*woken by.*;spin;");
}

Test(reasons, a_deadlock_is_shown_with_its_locks_and_owners)
{
	char *text =
		shell_ok(START("$W/deadlock") "$BPROF offcpu -p $P -d 0.3 | head -20;"
					      "ls /proc/$P/task | sort -n | sed 1d | xargs >tids");
	int first, second;

	cr_assert(sscanf(slurp("tids"), "%d %d", &first, &second) == 2);

	auto_free char *one =
		xasprintf("(%d) waits for ledger, held by %d, in transfer", first, second);
	auto_free char *other =
		xasprintf("(%d) waits for accounts, held by %d, in audit", second, first);

	cr_assert(strstr(text, "Deadlock") && strstr(text, one) && strstr(text, other), "%s", text);
}
