/* Times, against programs that time themselves. */
#include "support/measure.h"

TestSuite(time, .timeout = 120);

#define OFF_CPU "\\[(sleeping|runnable|uninterruptible|stopped)\\]$"

Test(time, cpu_time_is_split_between_functions_within_sampling_error)
{
	struct outcome run = shell("$BPROF oncpu -f -- $W/timed split");
	const char *names[] = { "large", "medium", "small" };
	double all = reported(run.err, "(large|medium|small)");
	double samples = folded_ms(run.out, ";split;");

	assert_near(samples, all, 0.1);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		double expected = reported(run.err, "%s", names[i]) / all;
		double share =
			folded_ms(run.out, "^timed;_start;.*;main;.*;%s;spin", names[i]) / samples;

		cr_assert(fabs(share - expected) < 4 * sqrt(expected * (1 - expected) / samples),
			  "%s has %.3f, not %.3f", names[i], share, expected);
	}
	assert_absent(run.out, OFF_CPU);
}

Test(time, short_waits_among_long_ones_get_their_share)
{
	struct outcome run = shell("$BPROF offcpu -f -- $W/timed waits");

	assert_near(folded_ms(run.out, ";long_wait;"), reported(run.err, "long_wait"), 0.01);
	assert_near(folded_ms(run.out, ";short_wait;"), reported(run.err, "short_wait"), 0.1);
	assert_near(folded_ms(run.out, ";brief_wait;"), reported(run.err, "brief_wait"), 0.1);
	cr_assert(folded_share(run.out, "", OFF_CPU) == 1);
}

Test(time, every_wait_takes_a_stack_for_each_switch_and_the_default_does_not)
{
	shell_ok("$BPROF offcpu --every-wait -o all.json -- $W/halves 300 0.05;"
		 "$BPROF offcpu -o some.json -- $W/halves 300 0.05");

	json_t *all = load_json("all.json"), *some = load_json("some.json");

	assert_near(quality_of(all, "samples"), threads_sum(all, "", "switches"), 0.01);
	cr_assert(quality_of(some, "samples") < threads_sum(some, "", "switches") / 3);
}

static void check_crowd(int threads)
{
	struct outcome run = shell(
		"$BPROF mixed --threads -o out.folded -o out.json -- $W/timed crowd %d", threads);
	const char *folded = slurp("out.folded");
	json_t *report = load_json("out.json");

	for (int i = 0; i < threads; i++) {
		auto_free char *name = xasprintf("^member-%d$", i);
		double lifetime = reported(run.err, "member-%d", i);
		double exact = threads_sum(report, name, "running_ns") +
			       threads_sum(report, name, "runnable_ns") +
			       threads_sum(report, name, "sleeping_ns") +
			       threads_sum(report, name, "uninterruptible_ns");

		assert_near(folded_ms(folded, "^timed;member-%d[^0-9]", i), lifetime, 0.02);
		assert_near(exact / 1e6, lifetime, 0.05); /* which includes the wait to start */
	}
	cr_assert(threads_sum(report, "", "running_ns") <=
		  sysconf(_SC_NPROCESSORS_ONLN) *
			  json_number_value(json_object_get(report, "duration_ns")));
	cr_assert(!quality_of(report, "lost_records") && !threads_sum(report, "", "lost_ns"));
}

Test(time, stacks_add_up_to_each_threads_lifetime)
{
	check_crowd(2);
}

Test(time, stacks_add_up_with_more_busy_threads_than_cpus)
{
	check_crowd(MIN(4 * sysconf(_SC_NPROCESSORS_ONLN), 64));
}

Test(time, waiting_for_a_cpu_is_apart_from_sleeping)
{
	struct outcome run = shell("taskset -c 0 $BPROF mixed -f -- bash -c "
				   "'$W/halves 1 500 & $W/halves 1 500; wait'");

	assert_near(folded_ms(run.out, ";running_half;.*\\[runnable\\]"),
		    reported(run.err, "running") / 2, 0.2);
	assert_near(folded_ms(run.out, ";sleeping_half;.*\\[sleeping\\]"), 1000, 0.01);
	assert_absent(run.out, ";running_half;.*\\[sleeping\\]");
}

Test(time, a_deadlock_from_before_the_start_is_charged_the_whole_profile)
{
	char *folded = shell_ok(START("$W/deadlock") "$BPROF offcpu -p $P -d 1 -o out.json "
						     "-o out.folded; cat out.folded");

	assert_near(folded_ms(folded, "^deadlock;_start;.*;main;.*\\[sleeping\\]"), 1000, 1e-6);
	assert_near(folded_ms(folded, "^deadlock;" THREAD "audit;pthread_mutex_lock;"), 1000, 1e-6);
	assert_near(folded_ms(folded, "^deadlock;" THREAD "transfer;pthread_mutex_lock;"), 1000,
		    1e-6);
	assert_near(folded_ms(folded, "."), 3000, 1e-6);
	assert_near(threads_sum(load_json("out.json"), "", "sleeping_ns"), 3e9, 1e-9);
	cr_assert(!threads_sum(load_json("out.json"), "", "switches"));
}

Test(time, waits_that_cross_the_edges_are_clipped)
{
	char *folded =
		shell_ok(START("$W/halves 9000 300") "sleep 0.35; $BPROF mixed -f -p $P -d 1.2");

	assert_near(folded_ms(folded, ";sleeping_half;"), 600, 0.05);
	assert_near(folded_ms(folded, "."), 1200, 0.02);
}

Test(time, a_wait_reported_in_parts_is_charged_once_on_one_stack)
{
	struct outcome run =
		shell("$BPROF offcpu -o out.bprof -o out.folded -- $W/depths locals 1800;"
		      "grep 'under_locals.*sleeping' out.folded");

	assert_near(folded_ms(run.out, "."), reported(run.err, "under_locals"), 0.01);
	cr_assert(strchr(run.out, '\n') == strrchr(run.out, '\n'), "%s", run.out);
}

Test(time, a_busy_pool_costs_a_bounded_number_of_stacks)
{
	shell_ok("$BPROF offcpu -o out.folded -o out.json -- $W/timed pool");

	json_t *report = load_json("out.json");
	double seconds = json_number_value(json_object_get(report, "duration_ns")) / 1e9;
	double waited = threads_sum(report, "pool", "sleeping_ns") +
			threads_sum(report, "pool", "runnable_ns");

	assert_near(folded_ms(slurp("out.folded"), ";pool_member;"), waited / 1e6, 0.05);
	cr_assert(quality_of(report, "samples") < 3000 * seconds * sysconf(_SC_NPROCESSORS_ONLN));
}

Test(time, a_busy_pool_hides_no_stall)
{
	struct outcome run = shell("$BPROF offcpu -f -- $W/timed pool");

	assert_near(folded_ms(run.out, ";stall;"), reported(run.err, "stall"), 0.02);
}

Test(time, work_in_step_with_the_sampling_rate_is_not_misjudged)
{
	char *folded = shell_ok("$BPROF oncpu -F 1000 -f -- $W/depths rhythm 1000");

	assert_near(folded_share(folded, "_quarter", "first_quarter"), 0.25, 0.25);
}

Test(time, the_rate_is_the_one_asked_for)
{
	shell_ok("$BPROF oncpu -F 200 -o out.json -- $W/timed split");

	json_t *report = load_json("out.json");

	assert_near(quality_of(report, "samples"), threads_sum(report, "", "running_ns") / 5e6,
		    0.05);
	assert_near(quality_of(report, "samples"), 400, 0.15);
}
