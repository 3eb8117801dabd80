/* The timeline's JSON. The slow tests give it to the Firefox Profiler. */
#include "support/stories.h"
#include "timeline/spans.h"

/* For a thread: `leaves` are its samples' innermost frames and times, and `states` its markers. */
static char *query(const char *filter)
{
	return shell_ok(
		"jq -cj 'def leaves: . as $t | .samples.data[] | { time: .[1], name:"
		" $t.stringTable[$t.frameTable.data[$t.stackTable.data[.[0]][1]][0]] };"
		"def states: . as $t | .markers.data[] | [$t.stringTable[.[0]], .[1], .[2]];"
		"def counts: [leaves.name] | group_by(.) | map(\"\\(.[0]) \\(length)\");"
		"%s' out.gecko.json",
		filter);
}

Test(gecko, a_stack_has_a_sample_for_each_interval_of_its_time)
{
	made_up_show(story_shop(), "-o out.gecko.json");
	cr_assert_str_eq(query(".threads[0] | counts"),
			 "[\"[runnable] (in bprof) 100\",\"[sleeping: lock] (in bprof) 400\","
			 "\"hash (in app) 100\",\"parse (in app) 300\","
			 "\"vfs_read_[k] (in [kernel]) 100\"]");
	cr_assert_str_eq(query("[.threads[0] | leaves | select(.name | test(\"lock\")).time]"
			       " | [min, max] | map(floor)"),
			 "[400,799]");
	cr_assert_str_eq(query("[.threads[0] | leaves.time] | . == sort"), "true");
	cr_assert_null(strstr(slurp("stderr"), "coarsened"));
}

Test(gecko, thread_states_are_markers)
{
	made_up_show(story_shop(), "-o out.gecko.json");
	cr_assert_str_eq(query("[.threads[0] | states]"),
			 "[[\"running\",0,400],[\"sleeping\",400,800],[\"runnable\",800,900],"
			 "[\"running\",900,1000]]");
}

Test(gecko, filters_apply_to_the_timeline)
{
	made_up_show(story_shop(),
		     "-o out.gecko.json --time 200.5ms,600.5ms --exclude-function lock -U");
	cr_assert_str_eq(query(".threads | map(counts)"),
			 "[[\"parse (in app) 150\",\"read (in libc.so.6) 50\"],"
			 "[\"[woken by worker] (in bprof) 400\"]]");
}

Test(gecko, too_many_switches_are_merged_and_marked)
{
	made_up_show(story_switching(SPAN_BUDGET / 2 + 1000), "-o out.gecko.json");
	assert_contains(slurp("stderr"), "The timeline is coarsened");
	assert_contains(query("[.meta.product, (.threads[0] | first(states))]"),
			"is merged. For full detail, narrow it with --time or --include-tid.\","
			"[\"running (merged)\",");
}

Test(gecko, a_long_profile_has_a_longer_interval_and_says_so)
{
	struct made_up *made = made_up_profile(true, true);

	made_up_wait(made, made_up_thread(made, "app", 10, "app", 10), "main", 1000 * SECOND,
		     REASON_SLEEP);
	made_up_show(made, "-o out.gecko.json");
	assert_contains(slurp("stderr"), "a sample stands for 2.00 ms");
	cr_assert_str_eq(shell_ok("grep -o ',0,0]' out.gecko.json | wc -l"), "500000\n");
}

Test(gecko, an_empty_profile_is_still_one)
{
	made_up_show(made_up_profile(true, true), "-o out.gecko.json");
	cr_assert_str_eq(query("[.meta.version, .threads]"), "[24,[]]");
}
