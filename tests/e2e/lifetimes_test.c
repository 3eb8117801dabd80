/* Threads, processes and files that come and go in unusual ways. */
#include "support/measure.h"

TestSuite(lifetimes, .timeout = 120);

#define MAIN "_start;.*;main;.*"
#define BLOCKED ".*\\[sleeping\\]$"

/* The function's time is all on whole stacks that begin so, half of it asleep. */
static void check_work(struct outcome run, const char *stack, const char *function)
{
	double took = reported(run.err, "%s", function);

	assert_near(folded_ms(run.out, "^%s%s;(spin|nap)", stack, function), took, 0.05);
	assert_near(folded_ms(run.out, "^%s%s;nap" BLOCKED, stack, function), took / 2, 0.1);
}

Test(lifetimes, hundreds_of_brief_processes_from_binaries_that_are_then_deleted)
{
	struct outcome run =
		shell("$BPROF mixed -f -- bash -c 'for i in {1..300}; do mkdir $i;"
		      "cp $W/halves $i/brief; $i/brief 1 2; (sleep 0.1; rm -r $i) & done; wait'");

	assert_near(folded_ms(run.out, "^brief;" MAIN "running_half;spin"),
		    reported(run.err, "running"), 0.1);
	assert_near(folded_ms(run.out, "^brief;" MAIN "sleeping_half;nap"),
		    reported(run.err, "sleeping"), 0.05);
	assert_at_least(folded_share(run.out, "^brief;", "^brief;[^[]"), 0.99);
}

Test(lifetimes, fork_without_exec)
{
	struct outcome run = shell("$BPROF mixed -f -- $W/lifetimes fork");

	check_work(run, "lifetimes;" MAIN, "in_child");
	check_work(run, "lifetimes;" MAIN, "in_parent");
}

Test(lifetimes, vfork)
{
	struct outcome run = shell("$BPROF mixed -f -- $W/lifetimes vfork");

	check_work(run, "lifetimes;" MAIN "lend_memory;", "in_child");
	assert_near(folded_ms(run.out,
			      "^lifetimes;" MAIN "lend_memory;_*vfork;.*\\[uninterruptible\\]"),
		    reported(run.err, "lend_memory"), 0.05);
}

Test(lifetimes, exec_from_a_second_thread)
{
	struct outcome run = shell("$BPROF mixed -f -- $W/lifetimes thread-exec $W/halves 300");

	check_work(run, "lifetimes;" THREAD "executing_thread;", "before_change");
	assert_near(folded_ms(run.out, "^halves;" MAIN "_half;"),
		    reported(run.err, "(running|sleeping)"), 0.05);
	assert_absent(run.out, "^halves;.*executing_thread|^lifetimes;.*_half");
}

Test(lifetimes, a_main_thread_that_exits_first)
{
	char *attached =
		shell_ok(START("$W/lifetimes leader-exits 60000") "$BPROF mixed -f -p $P -d 0.3");

	assert_near(folded_ms(attached, "^lifetimes;" THREAD "survivor;after_change;"), 300, 0.03);
	assert_near(folded_ms(attached, "."), 300, 0.03);
	check_work(shell("$BPROF mixed -f -- $W/lifetimes leader-exits 300"),
		   "lifetimes;" THREAD "survivor;", "after_change");
}

Test(lifetimes, a_thread_that_is_stopped_and_then_killed_in_its_sleep)
{
	struct outcome run = shell("$BPROF mixed -f -- $W/lifetimes signals");

	assert_near(folded_ms(run.out, "^victim;" MAIN "await_fate;.*\\[stopped\\]"),
		    reported(run.err, "stopped"), 0.05);
	assert_near(folded_ms(run.out, "^victim;" MAIN "await_fate;" BLOCKED),
		    reported(run.err, "asleep"), 0.05);
}

Test(lifetimes, a_renamed_threads_time_goes_under_the_name_that_it_had)
{
	struct outcome run = shell("$BPROF mixed -f --threads -- $W/lifetimes renames");

	check_work(run, "lifetimes;first-name.*;" THREAD "renamed_thread;", "before_change");
	check_work(run, "lifetimes;second-name.*;" THREAD "renamed_thread;", "after_change");
}

/* The namespace's own counter, so nothing outside the test is touched. */
#define NEXT_PID_IS(pid) "echo $((" pid " - 1)) >/proc/sys/kernel/ns_last_pid;"

Test(lifetimes, a_reused_pid_is_another_process)
{
	struct outcome run = shell("cat >twice <<'END'\n" NEXT_PID_IS("500") "$W/halves 300;" NEXT_PID_IS(
		"500") "$W/lifetimes leader-exits 300; true\nEND\n" ALONE
		       "'$BPROF mixed -o out.json -o out.folded -- bash twice'; cat out.folded");

	cr_assert(threads_sum(load_json("out.json"), "^halves$", "pid") == 500);
	cr_assert(threads_sum(load_json("out.json"), "^lifetimes$", "pid") == 2 * 500);
	assert_near(folded_ms(run.out, "^halves;" MAIN "_half;"),
		    reported(run.err, "(running|sleeping)"), 0.05);
	check_work(run, "lifetimes;" THREAD "survivor;", "after_change");
}

Test(lifetimes, a_stranger_that_takes_a_targets_pid_is_no_target)
{
	char *folded = shell_ok(
		"cat >swap <<'END'\n"
		"sleep 100 & KEPT=$!;" NEXT_PID_IS(
			"500") "sleep 100 & mkfifo go back;"
			       "$BPROF mixed -f -p $KEPT,500 -- sh -c 'echo >go; read x <back' &"
			       "read <go; kill 500; wait 500;" NEXT_PID_IS(
				       "500") "$W/halves 200 & wait 500 || exit; echo >back; wait %%3\nEND\n" ALONE
					      "'. ./swap; true'");

	assert_at_least(folded_ms(folded, "^sleep;"), 200);
	assert_absent(folded, "^halves;");
}

Test(lifetimes, a_binary_that_was_replaced_or_deleted_keeps_its_own_names)
{
	char *folded = shell_ok("cp $W/halves server;" START(
		"./server 60000") "cp $W/timed new; mv new server; $BPROF mixed -f -p $P -d 0.3;"
				  "rm server; $BPROF mixed -f -p $P -d 0.3");

	assert_near(folded_ms(folded, "^server;" MAIN "_half;(spin|nap)"), 600, 0.05);
}

Test(lifetimes, a_binary_that_is_overwritten_between_runs_is_named_from_each_version)
{
	struct outcome run =
		shell("$BPROF mixed -f -- bash -c 'cp $W/halves tool; ./tool 300; sleep 0.3;"
		      "cp $W/lifetimes tool; ./tool fork'");

	assert_near(folded_ms(run.out, "^tool;" MAIN "_half;"),
		    reported(run.err, "(running|sleeping)"), 0.05);
	check_work(run, "tool;" MAIN, "in_child");
}

Test(lifetimes, a_program_run_from_a_memfd)
{
	struct outcome run = shell("$BPROF mixed -f -- $W/lifetimes memfd $W/halves 300");

	assert_near(folded_ms(run.out, ";" MAIN "_half;"), reported(run.err, "(running|sleeping)"),
		    0.05);
}

Test(lifetimes, a_library_that_takes_anothers_address)
{
	struct outcome run =
		shell("$BPROF mixed -f -- $W/lifetimes plugins 600 $W/plugin-{a,b}.so 2>said;"
		      "grep page said | uniq | wc -l >places; cat said >&2");

	cr_assert_str_eq(slurp("places"), "1\n");
	assert_near(folded_ms(run.out, "^lifetimes;" MAIN "plugin_run;inner_a;"),
		    reported(run.err, "plugin-a.so"), 0.05);
	/* Until BPF hears of the change, its walks are cut at the new library. */
	assert_near(folded_ms(run.out, "^lifetimes;" MAIN "plugin_run;inner_b;"),
		    reported(run.err, "plugin-b.so"), 0.2);
	assert_absent(
		run.out,
		"inner_a.*inner_b|inner_b.*inner_a|;plugins;inner_|truncated\\];[^;]*;inner_");
}

Test(lifetimes, an_io_uring_thread_has_a_kernel_stack_alone)
{
	char *folded = shell_ok("$BPROF mixed -f --threads -- $W/lifetimes io_uring");

	assert_near(folded_ms(folded, "^lifetimes;iou-sqp.*;io_sq_thread_\\[k\\]"), 400, 0.1);
	assert_absent(folded, "^lifetimes;iou-sqp.*(truncated|;main;)");
}

Test(lifetimes, a_32_bit_process_is_marked_as_cut)
{
	struct outcome run = shell("$BPROF mixed -f -- $W/halves-32 300");

	assert_near(folded_ms(run.out, "^halves-32;\\[truncated\\];"),
		    reported(run.err, "(running|sleeping)"), 0.1);
	assert_absent(run.out, "^halves-32;\\[truncated\\];[^;]*;[^;]*[^]](;|$)");
}

Test(lifetimes, thousands_of_brief_processes_are_all_counted_as_one_crowd)
{
	char *text = shell_ok(
		"cp /bin/true brief; $BPROF mixed -o out.txt -o out.folded -o out.pb.gz -o out.html -- "
		"bash -c 'for i in {1..2300}; do ./brief; done; $W/halves 1500; true'; cat out.txt");

	cr_assert(strstr(text, "2302 processes") && strstr(text, "\n2300 × brief "), "%s", text);
	assert_near(folded_ms(slurp("out.folded"), "^halves;" MAIN "_half;"), 1510, 0.05);
	/* pprof's strings hold each pid that it labels, and those of the crowd are not among them.
	 */
	cr_assert(atoi(shell_ok("zcat out.pb.gz | grep -aoP '\\x32[\\x01-\\x07][0-9]+' | wc -l")) <
		  2100);
}

Test(lifetimes, libraries_that_keep_swapping_are_whole_and_never_confused)
{
	struct outcome run = shell(
		"$BPROF mixed -f -- $W/lifetimes plugins 20 $(for i in {1..40}; do echo $W/plugin-{a,b}.so; done)");

	assert_near(folded_ms(run.out, "^lifetimes;" MAIN "plugin_run;inner_a;"),
		    reported(run.err, "plugin-a.so"), 0.15);
	assert_near(folded_ms(run.out, "^lifetimes;" MAIN "plugin_run;inner_b;"),
		    reported(run.err, "plugin-b.so"), 0.15);
	assert_absent(
		run.out,
		"inner_a.*inner_b|inner_b.*inner_a|;plugins;inner_|truncated\\];[^;]*;inner_");
}
