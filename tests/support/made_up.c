#include "support/made_up.h"

#include <criterion/criterion.h>
#include <fcntl.h>

#include "cli/outputs.h"
#include "support/shell.h"

struct made_up *made_up_profile(bool on_cpu, bool off_cpu)
{
	static struct made_up made; /* so that it is no leak */

	made = (struct made_up){ profile_create() };
	made.profile->run = (struct profile_run){
		.on_cpu = on_cpu,
		.off_cpu = off_cpu,
		.period = MILLISECOND,
		.start = MADE_UP_START,
		.end = MADE_UP_START + SECOND,
	};
	return &made;
}

thread_id made_up_thread(struct made_up *made, const char *process, u32 pid, const char *name,
			 u32 tid)
{
	while (made->now.count <= tid)
		array_push(&made->now, MADE_UP_START);
	return profile_add_thread(
		made->profile, (struct profile_thread){ tid, pid, pid, tid,
							profile_add_string(made->profile, process),
							profile_add_string(made->profile, name) });
}

frame_id made_up_frame(struct made_up *made, enum frame_kind kind, const char *path,
		       const char *name)
{
	struct profile *profile = made->profile;
	struct source_place place = { profile_add_string(profile, name) };
	file_id file = profile_add_file(profile,
					(struct profile_file){ profile_add_string(profile, path) });
	frame_id frame = profile_add_frame(profile, (struct frame){ place.function, file, kind });

	if (!profile_frame_name(profile, frame))
		profile_name_frame(profile, frame, place.function, &place, 1);
	return frame;
}

static frame_id frame_of_word(struct made_up *made, const char *word)
{
	if (!strcmp(word, "cut"))
		return FRAME_TRUNCATED;
	if (!strncmp(word, "k:", 2))
		return made_up_frame(made, FRAME_KERNEL, "[kernel]", word + 2);
	if (!strncmp(word, "j:", 2))
		return made_up_frame(made, FRAME_JIT, "", word + 2);
	if (!strncmp(word, "libc:", 5))
		return made_up_frame(made, FRAME_USER, "/lib/libc.so.6", word + 5);
	return made_up_frame(made, FRAME_USER, "/bin/app", word);
}

static stack_id stack_of_words(struct made_up *made, const char *words, bool kernel)
{
	auto_free char *copy = xstrdup(words);
	frame_id frames[1100];
	size_t at = COUNT_OF(frames);
	char *rest;

	for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		if (!strncmp(word, "k:", 2) == kernel)
			frames[--at] = frame_of_word(made, word);
	return profile_add_stack(made->profile, frames + at, COUNT_OF(frames) - at);
}

struct sample *made_up_wait(struct made_up *made, thread_id thread, const char *stack, u64 time,
			    enum wait_reason reason)
{
	bool runnable = reason == REASON_PREEMPTED || reason == REASON_CPU_QUOTA;
	u8 state = !reason ? STATE_RUNNING : runnable ? STATE_RUNNABLE : STATE_SLEEPING;
	u64 *now = &made->now.items[profile_thread(made->profile, thread)->serial];
	u64 start = *now, end = *now += time;

	array_push(&made->samples, (struct sample){
					   .start = reason ? start : end,
					   .woken = runnable ? start : end,
					   .time = end,
					   .weight = time,
					   .length = reason ? time : 0,
					   .thread = thread,
					   .user = stack_of_words(made, stack, false),
					   .kernel = stack_of_words(made, stack, true),
					   .state = state,
					   .reason = reason,
				   });
	if (made->profile->run.off_cpu)
		array_push(&made->intervals,
			   (struct interval){ start, end, thread, 0, state,
					      reason ? INTERVAL_SWITCHED_OUT : 0 });
	made->profile->run.quality.samples++;
	made->profile->run.quality.whole_stacks += strncmp(stack, "cut", 3) != 0;
	return &made->samples.items[made->samples.count - 1];
}

struct sample *made_up_run(struct made_up *made, thread_id thread, const char *stack, u64 time)
{
	return made_up_wait(made, thread, stack, time, REASON_NONE);
}

static int play(struct made_up *made, struct outputs *outputs, struct error *error)
{
	struct sink *sink;
	int result = outputs_open(outputs, made->profile, &sink, error);

	if (result)
		return result;
	sink->samples(sink, made->samples.items, made->samples.count);
	sink->intervals(sink, made->intervals.items, made->intervals.count);
	return sink->checkpoint(sink, error) ?: outputs_finish(outputs, error);
}

static int redirect(int fd, const char *path)
{
	auto_close int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	int saved = dup(fd);

	dup2(file, fd);
	return saved;
}

int made_up_try(struct made_up *made, const char *arguments, struct error *error)
{
	auto_free char *copy = xstrdup(arguments);
	char *words[32] = { "bprof" }, *rest;
	struct outputs *outputs = outputs_create();
	int count = 1;

	for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		words[count++] = word;
	cr_assert_eq(chdir(scratch_folder()), 0);

	auto_close int out = redirect(STDOUT_FILENO, "stdout");
	auto_close int err = redirect(STDERR_FILENO, "stderr");
	int result = -argp_parse(&outputs_argp, count, words, ARGP_NO_EXIT, NULL, outputs);

	result = result ?: play(made, outputs, error);
	outputs_destroy(outputs);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	return result;
}

char *made_up_show(struct made_up *made, const char *arguments)
{
	struct error error = { "" };
	int result = made_up_try(made, arguments, &error);

	cr_assert_eq(result, 0, "%s: %s%s", arguments, error.message, slurp("stderr"));
	return slurp("stdout");
}
