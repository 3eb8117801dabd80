/* Mistakes, signals, overload, and files that fight back. */
#include "support/measure.h"

TestSuite(faults, .timeout = 120);

static void check_refusal(const char *command, int status, const char *cause)
{
	struct outcome run = shell("timeout 20 %s", command);
	const char *third_line = strchr(strchrnul(run.err, '\n') + !!*run.err, '\n');

	cr_assert(run.status == status, "%s: status %d: %s", command, run.status, run.err);
	cr_assert(strstr(run.err, cause), "%s: %s", command, run.err);
	cr_assert(!*run.out && (!third_line || !third_line[1]), "%s: %s", command, run.err);
}

Test(faults, each_mistake_gets_one_clear_message_before_profiling)
{
	shell_ok("cp $BPROF bprof; touch plain-file");
	check_refusal("setpriv --reuid 65534 --regid 65534 --clear-groups ./bprof oncpu -p 1", 1,
		      "sudo");
	check_refusal("$BPROF offcpu -p 4194303", 1, "no such process: 4194303");
	check_refusal("$BPROF offcpu -t 4194303", 1, "no such thread");
	check_refusal("$BPROF offcpu -G /no/such/group", 1, "no such cgroup");
	check_refusal("$BPROF oncpu -C 4000 -p $$", 1, "CPU 4000 is not online");
	check_refusal("$BPROF mixed -- no-such-command", 127, "no such command");
	check_refusal("$BPROF mixed -- ./plain-file", 126, "Permission denied");
	check_refusal("$BPROF mixed -o /no/such/folder/x.txt -- sleep 100", 1, "/no/such/folder");
	check_refusal(
		"$BPROF oncpu -p $$ -F $(($(cat /proc/sys/kernel/perf_event_max_sample_rate) / 2 + 1))",
		1, "perf_event_max_sample_rate");
	check_refusal("unshare -pf $BPROF oncpu", 1, "--mount-proc");
	check_refusal("$BPROF oncpu --no-such-option", 2, "no-such-option");
	check_refusal("$BPROF oncpu -d soon", 2, "500ms");
	check_refusal("$BPROF oncpu -p ''", 2, "empty");
	check_refusal("$BPROF oncpu 1234", 2, "-p 1234");
	check_refusal("$BPROF oncpu --wakers -- true", 2, "offcpu");
	check_refusal("$BPROF flamegraph", 2, "--help");
}

Test(faults, a_kernel_that_can_freeze_is_refused)
{
	shell_ok(
		"cat >uname.c <<'END'\n#include <string.h>\n#include <sys/utsname.h>\n"
		"int uname(struct utsname *host) { *host = (struct utsname){ .release = \"6.2.16\" }; return 0; }\n"
		"END\ngcc -shared -fPIC -o uname.so uname.c");
	check_refusal("env LD_PRELOAD=./uname.so $BPROF oncpu -- true", 1,
		      "can freeze the machine");
}

Test(faults, help_and_version)
{
	cr_assert(strstr(shell_ok("$BPROF --help"), "offcpu"));
	cr_assert(strstr(shell_ok("$BPROF mixed --help"), "--every-wait"));
	cr_assert_str_eq(shell_ok("$BPROF --version"), "bprof " BPROF_VERSION "\n");
}

Test(faults, a_commands_status_becomes_ours)
{
	cr_assert(shell("$BPROF mixed -- sh -c 'exit 7'").status == 7);
	cr_assert(shell("$BPROF mixed -- sh -c 'kill -SEGV $$'").status == 128 + 11);
}

Test(faults, a_command_that_outlasts_the_profile_is_terminated)
{
	shell_ok(
		"$BPROF mixed -d 0.3 -- bash -c 'trap \"echo told >heard; kill \\$!; exit 3\" TERM; sleep 100 & wait'");
	cr_assert_str_eq(slurp("heard"), "told\n");
}

Test(faults, a_command_inherits_nothing_of_ours)
{
	shell_ok(
		"ulimit -Sn 500; trap '' USR1; echo 'grep -E \"^Sig(Blk|Ign)\" /proc/self/status; ls /proc/self/fd;"
		"ulimit -n; nice' >look; sh look >plain; $BPROF mixed -o out.txt -- sh look >profiled");
	cr_assert_str_eq(slurp("profiled"), slurp("plain"));
}

Test(faults, a_signal_ends_the_profile_and_keeps_it)
{
	const char *signals[] = { "INT", "TERM", "HUP" };

	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		char *folded = shell_ok(START("$W/halves 60000") CAPTURING(
						"mixed -f -p $P") "sleep 0.3; kill -%s $B; wait $B",
					signals[i]);

		assert_at_least(folded_ms(folded, "^halves;_start;.*_half;"), 280);
	}
}

Test(faults, sigkill_leaves_nothing_in_the_kernel_and_no_worker)
{
	shell_ok(
		ALONE
		"'$BPROF mixed -o out.txt -- sh -c \": >begun; exec $W/halves 60000\" & B=$!;"
		"until [ -e begun ]; do sleep 0.01; done; sleep 0.3;"
		"sed -n \"s/^\\(prog\\|map\\|link\\)_id:\\s*/\\1 show id /p\" /proc/$B/fdinfo/* >objects;"
		"left() { while read -r object; do /usr/sbin/bpftool $object 2>&-; done <objects;"
		"pgrep -r R,S,D bprof; }; left >before; kill -9 $B;"
		"for i in {1..100}; do left >after; [ -s after ] || break; sleep 0.1; done'");
	cr_assert(strstr(slurp("before"), "bprof_switch"));
	cr_assert_str_empty(slurp("after"));
}

/* A stack for every wait fills the buffers, so that not even totals can be sent meanwhile. */
Test(faults, kept_and_lost_stacks_add_up_after_a_stop_under_load)
{
	shell_ok(
		"mkfifo go; $W/relay 2 100000000000 <go 2>&- & P=$!; echo >go; trap 'kill -9 $P' EXIT;"
		"sleep 0.1;" CAPTURING(
			"mixed --every-wait -p $P -d 3 -o out.json -o out.folded") "sleep 0.3; kill -STOP $B; sleep 2; kill -CONT $B; wait $B");

	json_t *report = load_json("out.json");
	const char *folded = slurp("out.folded");

	cr_assert(quality_of(report, "lost_records") > 0);
	assert_near(threads_wall_ns(report, ""), 6e9, 1e-6);
	cr_assert(folded_ms(folded, "^relay;\\[lost\\]$") > 0);
	assert_near(folded_ms(folded, "."), 6000, 0.02);
}

Test(faults, a_library_loaded_while_records_were_being_lost_is_named)
{
	struct outcome run = shell(START("taskset -c 0 $W/lifetimes flood $W/plugin-a.so") CAPTURING(
		"mixed -f -p $P") "kill -STOP $B; kill -USR1 $P; sleep 2; kill -CONT $B; sleep 0.6; kill -INT $B; wait $B");

	assert_at_least(folded_ms(run.out, "^lifetimes;_start;.*;flood;plugin_run;inner_a;"), 400);
	cr_assert(strstr(run.err, "lost") && !strstr(run.err, "nothing lost"), "%s", run.err);
}

/* The program still runs: only what bprof reads of its file is spoiled. */
static void check_survives(const char *spoil)
{
	struct outcome run =
		shell("cp $W/halves spoiled; %s; timeout -s KILL 30 $BPROF mixed -f -- "
		      "sh -c './spoiled 200 2>&-; $W/halves 200'",
		      spoil);

	cr_assert(!run.status, "%s: %s", spoil, run.err);
	assert_at_least(folded_ms(run.out, "^spoiled;"), 190);
	assert_near(folded_ms(run.out, "^halves;_start;.*_half;"),
		    reported(run.err, "(running|sleeping)"), 0.1);
}

#define SCRAMBLE(sections)                                                                     \
	"readelf -SW spoiled | sed 's/^.*\\] //' | awk '$1 ~ /^\\.(" sections                  \
	")/ { print $4, $5 }' | "                                                              \
	"while read -r at size; do seq 99999 | gzip | dd of=spoiled bs=1 seek=$((0x$at + 8)) " \
	"count=$((0x$size - 8)) conv=notrunc status=none; done"

Test(faults, a_malformed_or_huge_file_costs_only_its_own_frames)
{
	check_survives(SCRAMBLE("eh_frame"));
	check_survives(SCRAMBLE("debug_|symtab|strtab"));
	check_survives("truncate -s -1000 spoiled");
	check_survives("truncate -s 500G spoiled");
}

Test(faults, a_library_that_is_cut_short_or_swapped_while_being_read)
{
	struct outcome run = shell(
		"cat >churn <<'END'\nfor i in {1..60}; do rm -f lib.so; cp $W/plugin-a.so lib.so;"
		"$W/lifetimes plugins 6 ./lib.so; case $((i %% 3)) in 0) truncate -s 5000 lib.so;;"
		"1) rm lib.so; mkfifo lib.so;; 2) ln -sf $W/plugin-b.so lib.so;; esac; sleep 0.0$((i %% 4)); done\n"
		"END\ntimeout -s KILL 60 $BPROF mixed -f -- bash churn");

	cr_assert(!run.status, "%s", run.err);
	assert_at_least(folded_ms(run.out, "^lifetimes;"), 360);
	assert_absent(run.out, "inner_b");
}

Test(faults, a_stack_that_cannot_be_read_is_cut_and_keeps_its_kernel_frames)
{
	char *folded = shell_ok(
		START("$W/stuck") "timeout -s KILL 30 $BPROF offcpu -f --threads -p $P -d 0.3");

	assert_near(
		folded_ms(
			folded,
			"^stuck;sleeper[^;]*;\\[truncated\\];pause;.*pause_\\[k\\].*\\[sleeping\\]"),
		300, 0.01);
	assert_near(folded_ms(folded, "."), 600, 0.01);
}
