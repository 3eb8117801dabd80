#include <criterion/criterion.h>
#include <criterion/redirect.h>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "support/recorded.h"

#define PROCESSES_A_SECOND 100

/* A second of a build. Every process is new, and has a stack that none had before. */
static void add_second(struct made_up *made, struct sink *sink, u32 second, stack_id lasting)
{
	struct profile *profile = made->profile;
	string_id name = profile_add_string(profile, "cc");
	frame_id frames[16], branches[] = { made_up_frame(made, FRAME_USER, "cc", "left"),
					    made_up_frame(made, FRAME_USER, "cc", "right") };

	profile->run.end = MADE_UP_START + (second + 1) * SECOND;
	for (u32 id = second * PROCESSES_A_SECOND + 1; id <= (second + 1) * PROCESSES_A_SECOND;
	     id++) {
		struct sample sample = { .weight = MILLISECOND };

		for (size_t bit = 0; bit < COUNT_OF(frames); bit++)
			frames[bit] = branches[id >> bit & 1];
		sample.start = sample.woken = sample.time = profile->run.end - 1;
		sample.thread = profile_add_thread(
			profile, (struct profile_thread){ id, id, id, id, name, name });
		sample.user = profile_add_stack(profile, frames, COUNT_OF(frames));
		sample.kernel = profile_add_stack(profile, frames, 0);
		sink->samples(sink, &sample, 1);
		sample.user = lasting;
		sink->samples(sink, &sample, 1);
	}
	cr_assert_eq(sink->checkpoint(sink, &(struct error){ 0 }), 0);
}

Test(long_run, a_recording_keeps_a_minute_of_stacks_and_threads_and_loses_none)
{
	struct made_up *made = made_up_profile(true, false);
	struct profile *profile = made->profile;
	frame_id cut[] = { made_up_frame(made, FRAME_USER, "cc", "lasting"), FRAME_TRUNCATED };
	stack_id lasting = profile_add_stack(profile, cut, COUNT_OF(cut));
	struct outputs *outputs = outputs_create();
	struct error error;
	struct sink *sink;

	cr_redirect_stderr();
	cr_assert_eq(chdir(scratch_folder()), 0);
	argp_parse(&outputs_argp, 3, (char *[]){ "bprof", "-o", "long.bprof" }, 0, NULL, outputs);
	cr_assert_eq(outputs_open(outputs, profile, &sink, &error), 0);
	for (u32 second = 0; second < 200; second++) {
		add_second(made, sink, second, lasting);
		cr_assert_lt(profile->stacks.count - profile->stacks.forgotten, 6200);
		cr_assert_lt(profile->threads.count - profile->threads.forgotten, 6200);
	}
	cr_assert_eq(profile_stack(profile, lasting).depth, 1);
	cr_assert_eq(profile_stack(profile, lasting + 1).depth, 0);
	cr_assert_eq(profile_add_stack(profile, &cut[1], 1), STACK_TRUNCATED);
	cr_assert_eq(outputs_finish(outputs, &error), 0);
	outputs_destroy(outputs);

	cr_assert_eq(run_main(report_main, "long.bprof -o all.folded -o all.json").status, 0);
	assert_contains(slurp("all.folded"), "cc;[truncated];lasting 20000000\n");
	cr_assert_str_eq(shell_ok("grep -c 't 1000$' all.folded; grep -c '\"tid\"' all.json"),
			 "20000\n20000\n");
}
