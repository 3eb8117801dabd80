#include "support/measure.h"

#define HALVES "$W/halves 200"
#define FLAMEGRAPH "perl $(dpkg -L libdevel-nytprof-perl | grep -m1 '/flamegraph.pl$')"

static void assert_contains(const char *text, const char *words)
{
	cr_assert(strstr(text, words), "no '%s' in:\n%.3000s", words, text);
}

Test(outputs, one_run_gives_files_that_agree_with_each_other_and_with_its_recording)
{
	cr_assert_str_empty(
		shell_ok("$BPROF mixed -o a.txt -o a.folded -o a.json -o a.csv -o a.bprof "
			 "-- sh -c '" HALVES " >&2'"));

	double folded = folded_ms(slurp("a.folded"), ";sleeping_half;");

	assert_at_least(folded, 50);
	assert_near(atof(shell_ok("jq '.entries[] | select(.symbol == \"sleeping_half\") |"
				  "(.total_ns / 1e6)' a.json")),
		    folded, 0.001);
	assert_near(atof(shell_ok("awk -F, '/^\"sleeping_half\"/ { print $4 / 1e6 }' a.csv")),
		    folded, 0.001);
	assert_contains(shell_ok("head -40 a.txt"), "sleeping_half");
	shell_ok(
		"$BPROF report a.bprof -f | cmp - a.folded && $BPROF report a.bprof | cmp - a.txt");
}

Test(outputs, a_commands_own_output_stays_out_of_a_format_on_standard_output)
{
	struct outcome outcome = shell("$BPROF mixed --json -- echo hello | jq -e .threads");

	cr_assert_eq(outcome.status, 0);
	assert_contains(outcome.err, "hello");
}

Test(outputs, a_reader_that_leaves_early_causes_no_complaint)
{
	/* The command ends only once the reader has. */
	struct outcome outcome = shell(
		"set -o pipefail; $BPROF mixed -f -- sh -c 'until [ -e left ]; do sleep 0.01; done' |"
		"{ exec <&-; touch left; }");

	cr_assert_eq(outcome.status, 0);
	cr_assert_null(strcasestr(outcome.err, "pipe"), "%s", outcome.err);
}

Test(outputs, a_full_disk_is_an_error_that_spares_the_older_file_and_the_other_outputs)
{
	struct outcome outcome = shell(
		"mkdir small; unshare -m bash -c 'mount -t tmpfs -o size=4k none small; echo old >small/a.txt;"
		"$BPROF mixed -o small/a.txt -o small/a.bprof -o a.folded -- " HALVES " >&2;"
		"echo $?; cat small/a.txt; ls -A small | grep -c bprof-'");

	cr_assert_str_eq(outcome.out, "1\nold\n0\n", "%s%s", outcome.out, outcome.err);
	assert_contains(outcome.err, "cannot write small/a.txt: No space left on device");
	assert_at_least(folded_ms(slurp("a.folded"), "^halves;"), 100);

	outcome = shell("$BPROF mixed -f -- sleep 0.01 >/dev/full");
	cr_assert_eq(outcome.status, 1);
	assert_contains(outcome.err, "standard output: No space left on device");
}

Test(outputs, an_unwritable_file_is_found_before_the_command_runs)
{
	struct outcome outcome = shell("$BPROF mixed -o missing/a.txt -- touch ran; echo $?; ls");

	cr_assert_str_eq(outcome.out, "1\n");
	assert_contains(outcome.err, "missing/a.txt: No such file or directory");
	cr_assert_eq(shell("$BPROF mixed -o a.unknown -- true").status, 2);
}

Test(outputs, waiting_for_a_fifos_reader_ends_with_the_reader_or_a_signal)
{
	assert_contains(shell_ok("mkfifo a.folded; $BPROF mixed -o a.folded -- sleep 0.1 &"
				 "sleep 0.2; cat a.folded; wait $!"),
			"[sleeping] ");
	cr_assert_eq(shell("timeout -k 10 0.3 $BPROF mixed -o a.folded -- true").status, 124);
}

Test(outputs, a_command_that_cannot_run_leaves_the_last_recording_in_place)
{
	cr_assert_str_eq(shell_ok("echo old >profile.bprof; $BPROF record -- ./absent;"
				  "cat profile.bprof*; ! ls -A | grep bprof-"),
			 "old\n");
}

Test(outputs, hostile_names_stay_one_frame_of_text_in_every_format)
{
	shell_ok(
		"$BPROF mixed --threads -o a.txt -o a.folded -o a.json -o a.csv -- $W/hostile_names");
	shell_ok("cat a.* | tr -d '\\r' | iconv -f utf-8 -t utf-8 >all && jq -e .threads a.json &&"
		 "! LC_ALL=C grep -aP '[\\x00-\\x1f\\x7f]|\\xe2\\x80\\xae' all &&"
		 "! grep -vE '^[^;]+(;[^;]+)* [0-9]+$' a.folded");
	assert_at_least(folded_ms(slurp("a.folded"),
				  "^p:\\?\\?\\[1m\"[^;]*;a:b\\?c 1/[0-9]+;.*;=evil:</script> 7;"),
			20);
	assert_contains(slurp("a.csv"), "\"'=evil:");
}

Test(outputs, flamegraph_pl_reads_every_line_and_finds_the_same_total)
{
	struct outcome outcome =
		shell("$BPROF mixed -o a.folded -- $W/hostile_names 2>/dev/null &&" FLAMEGRAPH
		      " a.folded | grep -o '<title>all ([0-9,]*' | tr -dc 0-9");

	cr_assert_str_empty(outcome.err);
	assert_near(atof(outcome.out) / 1000, folded_ms(slurp("a.folded"), "."), 1e-9);
}

Test(outputs, colour_is_for_terminals_and_follows_no_color)
{
	const char *script = "TERM=xterm NO_COLOR=%s script -qc '$BPROF mixed -- true' /dev/null";

	assert_contains(shell_ok(script, ""), "\033[1mTHREADS");
	cr_assert_null(strstr(shell_ok(script, "1"), "\033[m"));
	cr_assert_null(strchr(shell_ok("TERM=xterm $BPROF mixed -- true"), '\033'));
}
