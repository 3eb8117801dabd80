/* JSON and CSV, as jq and Python read them. */
#include <criterion/criterion.h>

#include "support/made_up.h"
#include "support/shell.h"

static struct made_up *worker(bool off_cpu)
{
	struct made_up *made = made_up_profile(true, off_cpu);
	thread_id thread = made_up_thread(made, "app", 10, "wor\xff\"ker", 11);

	made_up_run(made, thread, "main work", 3000);
	made_up_run(made, thread, "cut work libc:read k:read", 1000);
	if (off_cpu)
		made_up_wait(made, thread, "main nap", 20000, REASON_SLEEP);
	return made;
}

#define assert_jq(filter) shell_ok("jq -e '%s' out.json || { cat out.json >&2; false; }", filter)

Test(json, has_exact_thread_times_and_each_functions_self_and_total)
{
	made_up_show(worker(true), "-o out.json");
	assert_jq(".duration_ns == 1e9 and .quality.samples == 3 and .quality.whole_stacks == 2 and"
		  " .quality.unwound_in_kernel == 0 and .quality.lost_records == 0");
	assert_jq(
		".threads == [{ pid: 10, tid: 11, name: \"wor\\ufffd\\\"ker\", process_name: \"app\","
		" switches: 1, running_ns: 4000, runnable_ns: 0, sleeping_ns: 20000,"
		" uninterruptible_ns: 0, stopped_ns: 0, lost_ns: 0, longest_wait_ns: 20000 }]");
	assert_jq("[.entries[] | select(.symbol == \"work\" or .symbol == \"read\") |"
		  " [.dso, .self_ns, .total_ns]] =="
		  " [[\"app\", 3000, 4000], [\"[kernel]\", 1000, 1000], [\"libc.so.6\", 0, 1000]]");
	assert_jq(
		".reasons[0] | .reason == \"sleep\" and .waits == 1 and .ns_by_length[1] == 20000");
}

Test(json, an_on_cpu_profile_estimates_running_time_and_has_no_waiting_members)
{
	made_up_show(worker(false), "-o out.json");
	assert_jq(".threads[0] | .running_ns == 4000 and"
		  " keys == [\"name\", \"pid\", \"process_name\", \"running_ns\", \"tid\"]");
}

Test(json, a_function_filter_sees_the_frames_that_are_not_shown)
{
	made_up_show(worker(false), "-o out.json -K --exclude-function ^main$ --sort tid");
	assert_jq(".threads[0].running_ns == 1000 and [.entries[].symbol] == [\"read\"] and"
		  " .table == [{ tid: 11, self_ns: 1000, total_ns: 1000 }]");
}

Test(json, an_empty_profile_is_still_an_object)
{
	made_up_show(made_up_profile(true, true), "-o out.json");
	assert_jq(".threads == [] and .entries == []");
}

Test(csv, no_cell_is_a_formula_and_quotes_and_commas_survive)
{
	struct made_up *made = made_up_profile(true, false);
	thread_id thread = made_up_thread(made, " =1+1", 10, "app", 10);

	made_up_run(made, thread, "=cmd|'x'!A0", 4);
	made_up_run(made, thread, "@SUM(1,2)", 3);
	made_up_run(made, thread, "operator\"\"_s<a,b>", 2);
	made_up_run(made, thread, "\t-1", 1);
	made_up_show(made, "--sort symbol,comm -o out.csv");
	cr_assert_str_eq(
		shell_ok(
			"/usr/bin/python3 -c \"import csv\n"
			"for row in csv.reader(open('out.csv', newline='')): print(*row, sep='/')\""),
		"symbol/comm/self_ns/total_ns\n"
		"'=cmd|'x'!A0/' =1+1/4/4\n"
		"'@SUM(1,2)/' =1+1/3/3\n"
		"operator\"\"_s<a,b>/' =1+1/2/2\n"
		"?-1/' =1+1/1/1\n");
}
