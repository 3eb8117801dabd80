#include "support/recorded.h"

#include <fcntl.h>

#include "recording/writer.h"

void *keep_until_exit(void *memory)
{
	static ARRAY(void *) kept;

	array_push(&kept, memory);
	return memory;
}

static void collect_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct collector *collector = container_of(sink, struct collector, sink);

	array_append(&collector->samples, samples, count);
	while (count--)
		collector->weight += samples[count].weight;
}

static void collect_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct collector *collector = container_of(sink, struct collector, sink);

	for (size_t i = 0; i < count; i++) {
		struct interval copy = intervals[i];

		if (copy.totals)
			copy.totals = memcpy(keep_until_exit(xcalloc(1, sizeof(*copy.totals))),
					     copy.totals, sizeof(*copy.totals));
		array_push(&collector->intervals, copy);
		collector->interval_time += intervals[i].end - intervals[i].start;
	}
}

static int pass_checkpoint(struct sink *sink, struct error *error)
{
	return 0;
}

struct collector *collector_create(void)
{
	struct collector *collector = keep_until_exit(xcalloc(1, sizeof(*collector)));

	collector->sink = (struct sink){ collect_samples, collect_intervals, pass_checkpoint };
	return collector;
}

struct made_up *made_up_another(bool on_cpu, bool off_cpu)
{
	struct made_up *made = keep_until_exit(xcalloc(1, sizeof(*made)));

	*made = *made_up_profile(on_cpu, off_cpu);
	return made;
}

const char *made_up_save(struct made_up *made, const char *name, size_t checkpoints)
{
	char *path = keep_until_exit(xasprintf("%s/%s", scratch_folder(), name));
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	size_t samples = made->samples.count, intervals = made->intervals.count;
	struct recording_writer *writer;
	struct error error;

	cr_assert_eq(recording_writer_create(fd, path, made->profile, &writer, &error), 0);

	struct sink *sink = recording_writer_sink(writer);

	array_reserve(&made->samples, 0);
	array_reserve(&made->intervals, 0);
	for (size_t i = 0; i < checkpoints; i++) {
		size_t first = samples * i / checkpoints;

		sink->samples(sink, made->samples.items + first,
			      samples * (i + 1) / checkpoints - first);
		first = intervals * i / checkpoints;
		sink->intervals(sink, made->intervals.items + first,
				intervals * (i + 1) / checkpoints - first);
		cr_assert_eq(sink->checkpoint(sink, &error), 0, "%s", error.message);
	}
	cr_assert_eq(recording_writer_finish(writer, &error), 0, "%s", error.message);
	recording_writer_destroy(writer);
	return path;
}

struct outcome run_main(int (*command)(int argc, char **argv), const char *arguments)
{
	auto_free char *copy = xasprintf("bprof %s", arguments);
	FILE *out = stdout, *err = stderr;
	auto_close int saved = dup(STDOUT_FILENO);
	struct outcome outcome;
	char *words[32], *rest = copy;
	int count = 0;

	while ((words[count] = strtok_r(rest, " ", &rest)))
		count++;
	cr_assert_eq(chdir(scratch_folder()), 0);
	stdout = fopen("stdout", "w");
	stderr = fopen("stderr", "w");
	dup2(fileno(stdout), STDOUT_FILENO);
	outcome.status = command(count, words);
	fclose(stdout);
	fclose(stderr);
	dup2(saved, STDOUT_FILENO);
	stdout = out;
	stderr = err;
	outcome.out = slurp("stdout");
	outcome.err = slurp("stderr");
	return outcome;
}
