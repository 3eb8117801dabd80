/* Who is profiled, and who is not. */
#include "support/measure.h"

TestSuite(targets, .timeout = 120);

#define WHOLE_HALF ";_start;.*;main;(running|sleeping)_half;(spin|nap)"

/* A copy of `halves` under each name, so that the folded lines tell them apart. */
#define COPIES \
	"for name in one two three; do cp $W/halves $name; done; trap 'kill -9 $(jobs -p)' EXIT;"

/* A parent with a child from before the profile, and one that comes when the profile has begun. */
#define FAMILY                                                                                  \
	COPIES "mkfifo go; bash -c './one 60000 & read <go; ./two 300; kill $!' 2>said & P=$!;" \
	       "./three 60000 2>&- & until grep -qs ready said; do sleep 0.01; done;"

Test(targets, a_pid_brings_its_descendants_and_ends_with_them)
{
	char *folded = shell_ok(FAMILY "$BPROF mixed -f -p $P -- sh -c 'echo >go; exec sleep 100'");

	assert_near(folded_ms(folded, "^two" WHOLE_HALF), 315, 0.15);
	assert_at_least(folded_ms(folded, "^one" WHOLE_HALF), 280);
	assert_at_least(folded_ms(folded, "^bash;"), 280);
	assert_absent(folded, "^(three|sh|sleep|bprof[^;]*);");
}

Test(targets, no_inherit_leaves_descendants_out)
{
	char *folded = shell_ok(
		FAMILY "$BPROF mixed -f --no-inherit -p $P -- sh -c 'echo >go; exec sleep 100'");

	assert_at_least(folded_ms(folded, "^bash;"), 280);
	cr_assert(folded_share(folded, "", "^bash;") == 1);
}

Test(targets, no_inherit_keeps_a_commands_threads)
{
	char *folded = shell_ok("$BPROF mixed -f --no-inherit -- $W/lifetimes renames;"
				"$BPROF mixed -f --no-inherit -- $W/lifetimes fork");

	cr_assert(folded_ms(folded, ";renamed_thread;") > 0 &&
		  folded_ms(folded, ";in_parent;") > 0);
	assert_absent(folded, ";in_child;");
}

Test(targets, pids_as_pidof_gives_them_with_a_command_as_the_timer)
{
	char *folded =
		shell_ok(COPIES "./one 60000 & A=$!; ./two 60000 & B=$!; ./three 60000 & sleep 0.1;"
				"$BPROF mixed -f -p \"$A $B\" -- sleep 0.5");

	assert_near(folded_ms(folded, "^one" WHOLE_HALF), 510, 0.1);
	assert_near(folded_ms(folded, "^two" WHOLE_HALF), 510, 0.1);
	cr_assert(folded_share(folded, "", "^(one|two);") == 1);
}

Test(targets, oncpu_ends_with_a_process_that_nobody_reaps)
{
	char *folded = shell_ok(
		"(${W}/halves 1500 & echo $! >pid; exec sleep 100) & trap 'kill $!' EXIT;"
		"until [ -s pid ]; do sleep 0.01; done; timeout -s KILL 20 $BPROF oncpu -f -p $(<pid)");

	cr_assert(folded_ms(folded, "^halves" WHOLE_HALF) > 0);
}

Test(targets, a_thread_comes_alone)
{
	char *folded = shell_ok(START(
		"$W/timed handover 100000") "sleep 0.05;"
					    "$BPROF mixed -f -d 0.5 -t $(ls /proc/$P/task | grep -vx $P)");

	assert_near(folded_ms(folded, "^timed;" THREAD "giver;"), 500, 0.05);
	assert_absent(folded, ";main;");
}

Test(targets, a_name_takes_present_and_future_processes_while_they_bear_it)
{
	char *folded = shell_ok(
		"cp $W/halves a-very-long-process-name; mkdir later; cp $W/lifetimes later/a-very-long-process-name;" ALONE
		"'./a-very-long-process-name 60000 & $W/halves 60000 & sleep 0.1;"
		"$BPROF mixed -f --comm a-very-long-process-name -- "
		"later/a-very-long-process-name thread-exec $W/halves 300'");

	assert_at_least(folded_ms(folded, "^a-very-long-pro" WHOLE_HALF), 480);
	assert_near(folded_ms(folded, ";executing_thread;before_change;"), 200, 0.1);
	assert_absent(folded, "^halves;");
}

#define CGROUP                                                                                           \
	"G=$(awk '$3 == \"cgroup2\" { print $2; exit }' /proc/mounts)/bprof-test-$$; mkdir -p $G/inner;" \
	"trap 'kill -9 $(jobs -p); wait; rmdir $G/inner $G' EXIT;"

Test(targets, a_cgroup_takes_its_subtree_and_whoever_moves_in)
{
	char *folded =
		shell_ok(COPIES CGROUP
			 "./one 60000 & echo $! >$G/inner/cgroup.procs; ./three 60000 &"
			 "$W/deadlock & D=$!; sleep 0.2; $BPROF mixed -f -G $G -- sh -c "
			 "\"echo $D >$G/cgroup.procs; (echo 0 >$G/cgroup.procs; exec ./two 500);"
			 "echo $D >$G/../cgroup.procs; sleep 0.5\"");

	assert_at_least(folded_ms(folded, "^one" WHOLE_HALF), 980);
	assert_near(folded_ms(folded, "^two" WHOLE_HALF), 520, 0.1);
	assert_near(folded_ms(folded, "^deadlock;") / 3, 540, 0.2);
	assert_absent(folded, "^(three|sleep);");
}

Test(targets, cpus_take_what_ran_there_or_left_them)
{
	char *folded = shell_ok(COPIES ALONE
				"'taskset -c 0 ./one 60000 & taskset -c 1 ./two 60000 & sleep 0.1;"
				"$BPROF mixed -f -C 1 -d 0.5'");

	assert_near(folded_ms(folded, "^two" WHOLE_HALF), 500, 0.05);
	assert_absent(folded, "^one;");
}

Test(targets, the_whole_machine_is_what_the_pid_namespace_shows)
{
	char *folded = shell_ok(
		COPIES "./three 60000 &" ALONE "'./one 60000 & echo $! >pid; sleep 0.1;"
		       "$BPROF mixed -o out.folded -o out.json -d 0.5; true'; cat out.folded");

	assert_near(folded_ms(folded, "^one" WHOLE_HALF), 500, 0.05);
	assert_near(folded_ms(folded, "^bash;.*\\[sleeping\\]"), 500, 0.01);
	cr_assert(folded_share(folded, "", "^(one|bash|bprof[^;]*);") == 1);
	assert_absent(folded, "^bprof.*\\[(sleeping|runnable)\\]");
	cr_assert(threads_sum(load_json("out.json"), "^one$", "pid") == atoi(slurp("pid")));
	cr_assert(threads_sum(load_json("out.json"), "^bash$", "pid") == 1);
}

/* Each profiles a process that is running already, and ones that come and go. */
static void check_contained(const char *setup, const char *enter)
{
	char *folded =
		shell_ok("%s; cat >contained <<'END'\n%s\nEND\n"
			 "trap 'kill -9 $(jobs -p)' EXIT; bash contained 60000 2>said & P=$!;"
			 "until grep -qs ready said; do kill -0 $P || exit; sleep 0.01; done;"
			 "$BPROF mixed -f -p $P -d 0.3; $BPROF mixed -f -- bash contained 300",
			 setup, enter);

	assert_near(folded_ms(folded, "^inside" WHOLE_HALF), 615, 0.08);
	assert_absent(folded, "^inside;\\[truncated\\].*(spin|nap)");
}

Test(targets, in_other_pid_and_mount_namespaces)
{
	check_contained(
		"mkdir private; cp $W/timed private/inside",
		"exec unshare -pfm --mount-proc --kill-child sh -c \"mount -t tmpfs none private;"
		"cp $W/halves private/inside; exec private/inside $1\"");
}

Test(targets, on_overlayfs)
{
	check_contained(
		"mkdir lower upper merged; cp $W/halves lower/inside",
		"exec unshare -m sh -c \"mount -t tmpfs none upper; mkdir upper/u upper/w;"
		"mount -t overlay none -o lowerdir=lower,upperdir=upper/u,workdir=upper/w merged;"
		"exec merged/inside $1\"");
}

Test(targets, in_a_chroot)
{
	check_contained("mkdir root; cp $W/halves-static root/inside",
			"exec chroot root /inside $1");
}

Test(targets, from_inside_a_time_namespace)
{
	struct outcome run =
		shell("unshare -Tf --monotonic 100000 $BPROF mixed -f -- $W/halves 400");

	assert_near(folded_ms(run.out, "^halves" WHOLE_HALF),
		    reported(run.err, "(running|sleeping)"), 0.05);
}
