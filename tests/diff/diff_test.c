#include "cli/commands.h"
#include "support/random.h"
#include "support/stories.h"

struct spent {
	const char *stack;
	double ms;
	enum wait_reason reason;
};

static struct made_up *make_run(const char *program, const struct spent *list)
{
	struct made_up *made = made_up_another(true, true);
	thread_id thread = made_up_thread(made, program, 1, program, 1);

	for (; list->stack; list++)
		made_up_wait(made, thread, list->stack, list->ms * MILLISECOND, list->reason);
	return made;
}

#define save_run(file, program, ...) \
	made_up_save(make_run(program, (const struct spent[]){ __VA_ARGS__, { 0 } }), file, 1)

static const char *diff(const char *options)
{
	auto_free char *arguments = xasprintf("old new %s", options);
	struct outcome outcome = run_main(diff_main, arguments);

	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return outcome.out;
}

/* The text report's significant functions, in order. */
static const char *changed(const char *options)
{
	diff(options);
	return shell_ok("awk '/^Functions/ { on = 1; getline; next } !NF { on = 0 }"
			" on { printf \"%%s \", $NF }' stdout");
}

Test(diff, the_function_that_got_slower_comes_before_its_callers_and_callees)
{
	save_run("old", "app", { "main a spin", 1000 }, { "main b spin", 1000 },
		 { "main c spin", 500 });
	save_run("new", "app", { "main a spin", 1010 }, { "main b spin", 1200 },
		 { "main c spin", 500 });
	cr_assert(!strncmp(changed(""), "b ", 2), "%s", diff(""));
	assert_contains(diff(""), "+200 ms    +20.0%    1.00 s    1.20 s   +4.3 pt");
	assert_contains(diff(""), "app;main;b;spin\n");
}

Test(diff, increases_come_before_larger_decreases)
{
	save_run("old", "app", { "a", 3000 }, { "b", 100 }, { "c", 100 }, { "gone", 200 });
	save_run("new", "app", { "a", 1000 }, { "b", 300 }, { "c", 900 });
	cr_assert_str_eq(changed(""), "c b a gone ");
	assert_contains(diff("--limit 1"), "and 3 more");
}

Test(diff, a_change_must_be_beyond_both_noise_and_a_few_per_cent)
{
	save_run("old", "app", { "large", 1000000 }, { "rare", 4 }, { "x", 1, REASON_PREEMPTED });
	save_run("new", "app", { "large", 1020000 }, { "rare", 9 }, { "x", 40, REASON_PREEMPTED });
	assert_contains(diff(""), "No significant change");
}

Test(diff, waits_that_stand_for_many_are_as_noisy_as_they_are_few)
{
	for (int side = 0; side < 2; side++) {
		struct made_up *made = made_up_another(true, true);
		thread_id thread = made_up_thread(made, "app", 1, "app", 1);

		for (int i = 0; i < 10 + 4 * side; i++)
			made_up_wait(made, thread, "pool", MILLISECOND, REASON_LOCK)->weight =
				SECOND;
		made_up_save(made, side ? "new" : "old", 1);
	}
	assert_contains(diff(""), "No significant change");
}

Test(diff, sampling_noise_over_many_functions_is_seldom_taken_for_change)
{
	int alarms = 0;
	u64 seed = 1;

	for (int round = 0; round < 20; round++) {
		for (int side = 0; side < 2; side++) {
			struct made_up *made = made_up_another(true, false);
			thread_id thread = made_up_thread(made, "app", 1, "app", 1);
			u64 hits[200] = { 0 };
			char name[16];

			for (int i = 0; i < 10000; i++)
				hits[random_below(&seed, COUNT_OF(hits))]++;
			for (size_t i = 0; i < COUNT_OF(hits); i++) {
				sprintf(name, "f%zu", i);
				made_up_run(made, thread, name, hits[i] * MILLISECOND);
			}
			made_up_save(made, side ? "new" : "old", 1);
		}
		alarms += !strstr(diff(""), "No significant change");
	}
	cr_assert_leq(alarms, 1);
}

Test(diff, by_share_a_longer_run_of_the_same_is_no_change)
{
	save_run("old", "app", { "a", 1000 }, { "b", 500 });
	save_run("new", "app", { "a", 3000 }, { "b", 1500 });
	cr_assert_str_eq(changed(""), "a b ");
	assert_contains(diff("--share"), "No significant change");
	cr_assert_str_eq(diff("--share -f"), "app;a 3000000 3000000\napp;b 1500000 1500000\n");
}

Test(diff, folded_has_two_columns_and_takes_filters)
{
	save_run("old", "app", { "main z", 2 }, { "main f k:schedule", 5, REASON_LOCK });
	save_run("new", "app", { "main z", 3 }, { "main a", 1 });
	cr_assert_str_eq(diff("--folded"), "app;main;a 0 1000\n"
					   "app;main;f;schedule_[k];[sleeping] 5000 0\n"
					   "app;main;z 2000 3000\n");
	cr_assert_str_eq(diff("-f -U --mode off-cpu"), "app;main;f;[sleeping] 5000 0\n");
	cr_assert_str_eq(diff("-f --include-function ^z"), "app;main;z 2000 3000\n");
	diff("--json");
	cr_assert_str_eq(shell_ok("jq -c '.functions[] | select(.symbol == \"main\") |"
				  " [.old_ns, .new_ns, .significant]' stdout"),
			 "[7000000,4000000,false]\n");
}

/* Time in a frame with no name, and in `helper` called from `main`, inlined or not. */
static void save_build(const char *file, const char *program, const char *build_id, u64 offset,
		       const char *stack)
{
	struct made_up *made = make_run(program, (const struct spent[]){ { stack, 1 }, { 0 } });
	struct profile *profile = made->profile;
	frame_id main_frame = made_up_frame(made, FRAME_USER, "/bin/app", "main");
	file_id app = profile_frame(profile, main_frame)->file;
	frame_id unnamed = profile_add_frame(profile, (struct frame){ offset, app, FRAME_USER });
	struct source_place places[] = { { profile_add_string(profile, "helper") },
					 { profile_add_string(profile, "main") } };

	if (!strstr(stack, "helper"))
		profile_name_frame(profile, main_frame, 0, places, 2);
	profile_describe_file(profile, app,
			      (struct file_details){ profile_add_string(profile, build_id) });
	made_up_run(made, 1, "", 2 * MILLISECOND)->user = profile_add_stack(profile, &unnamed, 1);
	made_up_save(made, file, 1);
}

Test(diff, a_rebuild_that_moves_inlines_and_renames_is_no_change)
{
	save_build("old", "app-1.0", "aa", 0x1000, "main helper.isra.0");
	save_build("new", "app-1.1", "bb", 0x2000, "main");
	cr_assert_str_eq(diff("-f"),
			 "app-1.1;[app] 2000 2000\napp-1.1;main;helper_[i] 1000 1000\n");
	save_build("old", "app-1.1", "bb", 0x1000, "main");
	assert_contains(diff("-f"), "app-1.1;app+0x1000 2000 0\n");
}

Test(diff, only_what_both_have_is_compared)
{
	save_run("old", "app", { "a", 1 }, { "b", 500, REASON_LOCK });

	struct made_up *made = make_run("app", (const struct spent[]){ { "a", 1 }, { 0 } });

	made->profile->run.off_cpu = false;
	made_up_save(made, "new", 1);
	cr_assert_str_eq(diff("-f"), "app;a 1000 1000\n");

	struct outcome outcome = run_main(diff_main, "old new --mode off-cpu");

	cr_assert_eq(outcome.status, 1);
	assert_contains(outcome.err, "new: the mode off-cpu needs waits");
}

Test(diff, writes_each_file_in_the_format_that_its_ending_names)
{
	made_up_save(story_shop(), "a.bprof", 1);
	made_up_save(story_hostile(), "b.bprof", 1);

	struct outcome outcome =
		run_main(diff_main, "a.bprof b.bprof -o d.html -o d.folded -o d.txt --json");

	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	assert_contains(outcome.out, "\"old_ns\": 2000000000");
	assert_contains(slurp("d.folded"), ";main;parse 300000 0\n");
	assert_contains(slurp("d.txt"), "Thread time: 2.00 s before");
	assert_contains(slurp("d.html"), "\\u003c/script>\\u003cb>");
	cr_assert_null(strstr(slurp("d.html"), "</script><b>"));
	assert_contains(shell("$BPROF diff a.bprof b.bprof -o d.svg").err, "end 'd.svg' in .txt");
	cr_assert_eq(shell("$BPROF diff a.bprof b.bprof --json -o a.bprof").status, 2);
}

Test(diff, quotes_and_backslashes_in_names_stay_text_in_json)
{
	save_run("old", "app", { "main a\"b\\", 100 });
	save_run("new", "app", { "main a\"b\\", 300 });
	diff("--json");
	cr_assert_str_eq(shell_ok("jq -j '.stacks[0].stack, .functions[0].symbol' stdout"),
			 "app;main;a\"b\\a\"b\\");
}
