/* The page and the picture, in Chromium. What is done there is in page.cjs. */
#include "support/random.h"
#include "support/stories.h"

static void play(const char *scenario, const char *file)
{
	shell_ok("tools=$(" SOURCE_DIR "/scripts/npm-env browser playwright-core@1)/node_modules &&"
		 "NODE_PATH=$tools $tools/.bin/node " SOURCE_DIR "/tests/slow/page.cjs %s %s",
		 scenario, file);
}

static void show_and_play(struct made_up *made, const char *scenario)
{
	made_up_show(made, "-o out.html");
	play(scenario, "out.html");
}

Test(page, zooms_inverts_searches_and_shows_callers_and_callees)
{
	show_and_play(story_shop(), "graph");
}

Test(page, a_range_of_time_and_threads_narrow_the_graph)
{
	show_and_play(story_shop(), "timeline");
}

Test(page, works_by_keyboard)
{
	show_and_play(story_shop(), "keyboard");
}

Test(page, states_stay_apart_for_the_colour_blind_in_light_and_dark)
{
	show_and_play(story_shop(), "colours");
}

Test(page, hostile_names_stay_text)
{
	show_and_play(story_hostile(), "hostile");
}

Test(page, the_picture_keeps_hostile_names_as_text_inside_their_frames)
{
	made_up_show(story_hostile(), "-o out.svg");
	play("picture", "out.svg");
}

Test(page, shows_100000_stacks_and_leaves_out_idle_threads_at_first)
{
	struct made_up *made = made_up_another(true, true);
	u64 seed = 1;

	for (u32 i = 0; i < 100000; i++) {
		char stack[64];

		snprintf(stack, sizeof(stack), "main a%u b%u leaf%u", i / 5000,
			 (u32)random_below(&seed, 50), i % 5000);
		made_up_run(made, made_up_thread(made, "app", 1, "busy", 1 + i % 4), stack,
			    MILLISECOND);
	}
	for (u32 tid = 100; tid < 300; tid++)
		made_up_wait(made, made_up_thread(made, "app", 1, "pool", tid), "main rest",
			     25 * SECOND, REASON_LOCK);
	made->profile->run.end = MADE_UP_START + 25 * SECOND;
	show_and_play(made, "large");
}

Test(page, a_million_switches_are_merged_and_it_says_so)
{
	show_and_play(story_switching(1000000), "coarse");
	cr_assert_lt(strlen(slurp("out.html")), MIB);
}

Test(page, an_empty_profile_says_why)
{
	show_and_play(made_up_profile(true, true), "empty");
}

static void save_version(const char *file, const char *steady, u64 slower, u64 dropped)
{
	struct made_up *made = made_up_another(true, true);
	thread_id thread = made_up_thread(made, "app", 10, "app", 10);

	made_up_run(made, thread, "main slower", slower * MILLISECOND);
	made_up_run(made, thread, steady, (dropped ? 600 : 610) * MILLISECOND);
	made_up_wait(made, thread, "main nap", 400 * MILLISECOND, REASON_SLEEP);
	if (dropped)
		made_up_run(made, thread, "main " HOSTILE_NAME, dropped * MILLISECOND);
	made_up_save(made, file, 1);
}

Test(page, a_comparison_colours_what_changed_beyond_noise)
{
	save_version("old.bprof", "main steady", 400, 300);
	save_version("new.bprof", "main steady.isra.0", 1000, 0);
	shell_ok("$BPROF diff old.bprof new.bprof -o out.html");
	play("diff", "out.html");
}

Test(page, comes_from_a_live_run)
{
	shell_ok("$BPROF mixed -o out.html -- $W/halves 200");
	play("live", "out.html");
}
