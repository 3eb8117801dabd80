#include "support/measure.h"
#include "support/recorded.h"

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "
#define KEPT KEPT_RECORDINGS "/team.bprof"
#define PULL BUILD_DIR "/library/pull"

TestSuite(recording, .timeout = 120);

/* Several filters share a run, and each alone must then leave something out of its recording. */
Test(recording, every_filter_gives_the_same_live_and_from_the_recording)
{
	shell_ok(
		START("$W/shifts team") //
		"T=$(awk '/busy_tid/ { print int($2) }' said); sleep 60 & Q=$!;"
		"until grep -q sleep /proc/$Q/comm; do :; done;"
		"printf 'PROCESS_BEGIN %%d 0\\nTHREAD_BEGIN %%d 0\\n' $P $T >ranges;"
		"compare() { set -x; $BPROF mixed -p $P,$Q -d 300ms \"$@\" -o r.bprof"
		"  -o live.folded -o live.json && test -s live.folded &&"
		" $BPROF report r.bprof \"$@\" -o later.folded -o later.json &&"
		" cmp live.folded later.folded && cmp live.json later.json &&"
		" $BPROF report r.bprof -f >all || exit;"
		" for one; do $BPROF report r.bprof -f $one >some && ! cmp -s all some || exit; done; };"
		"compare --mode=on-cpu --include-pid=$P --include-tid=$T --filter-file=ranges"
		" --include-thread-name='busy|idle' --include-function=^parse;"
		"compare --mode=off-cpu --state=sleeping --min-wait=10ms --exclude-tid=$T"
		" --exclude-pid=$Q --exclude-process-name=sleep --time=20ms,290ms;"
		"compare --max-wait=25ms --include-process-name=^shi --exclude-thread-name=idle"
		" --exclude-function='^nap$';"
		"$BPROF mixed -p $P,$Q -d 300ms --cpu 0 -o r.bprof -o live.json &&"
		" $BPROF report r.bprof --cpu 0 --json | cmp - live.json &&"
		" test -z \"$($BPROF report r.bprof --cpu 4095 -f)\"");
}

Test(recording, a_long_wait_is_one_wait_to_the_filters_and_the_library)
{
	shell_ok(
		"$BPROF offcpu --every-wait --min-wait 2 -o r.bprof -o live.folded -- $W/shifts rests"
		" && $BPROF dump r.bprof | grep -q ongoing");

	char *folded = slurp("live.folded");

	assert_at_least(folded_ms(folded, "long_rest"), 2199);
	assert_absent(folded, "short_rest");
	cr_assert_str_eq(shell_ok("$BPROF report r.bprof -f --min-wait 2"), folded);
	folded = shell_ok("$BPROF report r.bprof -f --max-wait 2");
	assert_at_least(folded_ms(folded, "short_rest"), 49);
	assert_absent(folded, "long_rest;nap;.*sleeping");
	cr_assert_eq(reported(shell_ok(PULL " r.bprof off-cpu"), "estimated"), 0);
	folded = shell_ok("LD_LIBRARY_PATH=" BUILD_DIR " /usr/bin/python3 " SOURCE_DIR
			  "/examples/longest_waits.py r.bprof | grep -m1 long_rest");
	assert_at_least(atof(folded), 2199);
	assert_contains(shell(PULL " r.bprof on-cpu").err, "lacks");
}

Test(recording, after_sigkill_all_but_the_last_second_opens)
{
	char *said = shell_ok(START("$W/shifts team") //
			      "$BPROF record -p $P & B=$!;"
			      "until test -s profile.bprof; do sleep 0.02; done; sleep 2;"
			      "kill -9 $B; wait $B; $BPROF report -o r.json -o r.folded 2>&1");

	assert_contains(said, "is cut");
	assert_at_least(json_number_value(json_object_get(load_json("r.json"), "duration_ns")),
			1e9);
	assert_at_least(threads_sum(load_json("r.json"), "^busy$", "switches"), 10);
	assert_at_least(folded_ms(slurp("r.folded"), "busy_thread;parse;burn"), 10);
}

Test(recording, on_a_full_disk_it_stops_and_what_was_written_opens)
{
	struct outcome outcome = shell(
		START("$W/shifts team") //
		"export P; mkdir small; unshare -m bash -c 'mount -t tmpfs -o size=256k none small;"
		"$BPROF record -p $P -d 60 -o small/r.bprof & B=$!;"
		"until $BPROF report -f small/r.bprof 2>&- | grep -q burn; do"
		" kill -0 $B || exit 99; sleep 0.05; done;"
		"cat /dev/zero >small/filler 2>&-; wait $B; echo status $?;"
		"$BPROF report -f small/r.bprof'");

	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	assert_contains(outcome.out, "status 1\n");
	assert_contains(outcome.out, "busy_thread;parse;burn");
	assert_contains(outcome.err, "No space left on device");
	assert_contains(outcome.err, "is cut");
}

Test(recording, it_is_read_without_privilege_or_binaries)
{
	shell_ok(
		"cp $W/shifts $BPROF . && $BPROF record -o r.bprof -o live.folded -- ./shifts stages 50 50"
		" && rm shifts && chmod 644 r.bprof");
	assert_at_least(folded_ms(slurp("live.folded"), "main;.*stages;render;burn"), 10);
	cr_assert_str_eq(shell_ok(AS_NOBODY "./bprof report -f r.bprof"), slurp("live.folded"));
	assert_contains(shell_ok(AS_NOBODY "./bprof report --sort line r.bprof"), "shifts.c:");

	char *dump = shell_ok(AS_NOBODY "./bprof dump r.bprof");

	assert_contains(dump, shell_ok("readelf -n $W/shifts | awk '/Build ID/ { printf $3 }'"));
	assert_contains(dump, shell_ok("printf 'key=\"kernel\" value=\"%%s' $(uname -r)"));
}

Test(recording, symfs_names_a_stripped_program_afterwards_if_the_build_is_the_same)
{
	shell_ok("mkdir right wrong; cp $W/shifts right; cp $W/timed wrong/shifts;"
		 "strip -o shifts $W/shifts && $BPROF record -- ./shifts stages 50 0");
	assert_absent(shell_ok("$BPROF report -f"), "parse");
	assert_at_least(
		folded_ms(shell_ok("$BPROF report -f --symfs right --include-function ^parse$"),
			  "parse;burn"),
		10);

	struct outcome wrong = shell("$BPROF report -f --symfs wrong");

	assert_absent(wrong.out, ";main;");
	assert_contains(wrong.err, "build id");
}

Test(recording, a_switch_takes_a_few_bytes)
{
	shell_ok("$BPROF record -o r.bprof -- $W/relay 2 100000 0 </dev/null;"
		 "$BPROF report r.bprof -o r.json");

	double switches = threads_sum(load_json("r.json"), "relay", "switches");

	assert_at_least(switches, 90000);
	assert_at_least(5 * switches, atof(shell_ok("stat -c %%s r.bprof")));
}

/* The totals are those that the live run printed as it made the file. */
Test(recording, the_kept_recording_opens_with_the_same_totals)
{
	cr_assert_str_eq(shell_ok("$BPROF report " KEPT " --json | jq -c '.duration_ns,"
				  " .quality.samples, (.threads | sort_by(.name)[] |"
				  " [.name, .switches, .running_ns, .runnable_ns, .sleeping_ns])'"),
			 "400000000\n"
			 "407\n"
			 "[\"busy\",140,259982591,4568973,134589806]\n"
			 "[\"idle\",14,231785,630364,398327111]\n"
			 "[\"shifts\",2,720932,24456,399128386]\n");

	char *folded = shell_ok("$BPROF report " KEPT " -f");

	assert_near(folded_ms(folded, "busy_thread;parse;burn"), 263.28, 1e-5);
	assert_near(folded_ms(folded, "idle_thread;nap;"), 398.938, 1e-5);
}

Test(recording, the_examples_agree_with_the_report)
{
	double total = folded_ms(shell_ok("$BPROF report " KEPT " -f --mode on-cpu"), ".");

	assert_near(atof(shell_ok(BUILD_DIR "/library/top_functions " KEPT " --mode on-cpu |"
					    " awk '{ sum += $1 } END { print sum / 1e6 }'")),
		    total, 1e-3);
	assert_contains(
		shell_ok(BUILD_DIR "/library/top_functions " KEPT " --mode on-cpu | head -1"),
		" burn");
	assert_contains(shell(BUILD_DIR "/library/top_functions /").err, "folder");
	shell_ok("/usr/bin/mypy --strict --cache-dir=/dev/null " SOURCE_DIR "/examples/*.py");
}

Test(recording, the_installed_library_serves_c99_and_cpp_shared_and_static)
{
	shell_ok(
		"make -s -C " SOURCE_DIR " install-library PREFIX=/opt/x DESTDIR=$PWD/root &&"
		"export PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_PATH=$PWD/root/opt/x/lib/pkgconfig &&"
		"build() { \"$@\" -pedantic -Wall -Wextra -Werror " SOURCE_DIR
		"/tests/library/pull.c"
		" $(pkg-config --cflags --libs $static bprof); } &&"
		"build gcc -std=c99 -o c && build g++ -std=c++11 -o cpp -x c++ &&"
		"mv root/opt/x/lib/libbprof.so* . && static=--static build gcc -std=c99 -o static");

	char *expected = shell_ok(PULL " " KEPT);

	assert_at_least(reported(expected, "samples"), 100);
	cr_assert_str_eq(shell_ok("LD_LIBRARY_PATH=. ./c " KEPT), expected);
	cr_assert_str_eq(shell_ok("LD_LIBRARY_PATH=. ./cpp " KEPT), expected);
	cr_assert_str_eq(shell_ok("./static " KEPT), expected);

	char *declared = shell_ok("grep -oP '^(?!typedef)\\w.*\\b\\Kbprof_\\w+(?=\\()'"
				  " root/opt/x/include/bprof/report.h | sort");

	assert_contains(declared, "bprof_report_open\n");
	cr_assert_str_eq(shell_ok("nm -Dj --defined-only libbprof.so | sort"), declared);
	cr_assert_str_eq(shell_ok("nm -gj --defined-only root/opt/x/lib/libbprof.a | sort"),
			 declared);
	cr_assert(!strstr(shell_ok("ldd libbprof.so"), "libbpf"));
}

Test(recording, diff_finds_nothing_in_two_runs_and_a_slower_function_first)
{
	/* Also a rebuild, under another name. */
	shell_ok(
		"gcc -O1 -D_GNU_SOURCE -no-pie -pthread -o rebuilt " SOURCE_DIR
		"/tests/workloads/shifts.c &&"
		"record() { $BPROF oncpu -F 2500 -o $1.bprof -- $2 stages 700 $3; } &&"
		"record first $W/shifts 700 && record second $W/shifts 700 && record slow ./rebuilt 840");
	assert_contains(shell_ok("$BPROF diff -U first.bprof second.bprof"),
			"No significant change");
	cr_assert_str_eq(shell_ok("$BPROF diff -U first.bprof slow.bprof --json |"
				  " jq -c '.functions[0] | [.symbol, .significant]'"),
			 "[\"render\",true]\n", "%s",
			 shell_ok("$BPROF diff -U first.bprof slow.bprof"));
	assert_contains(
		shell_ok("$BPROF diff -f first.bprof slow.bprof |"
			 " perl $(dpkg -L libdevel-nytprof-perl | grep -m1 /flamegraph.pl)"),
		"<title>render (");
}
