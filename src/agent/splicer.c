#include "agent/splicer.h"

#include <ctype.h>

#include "base/text.h"

/* A thread or a process, by its serial in the joined profile. */
struct life {
	u32 stretch;
	u64 seen_until; /* the end of the latest recording that had it */
	/* Of its latest wait, if that was unfinished. */
	u64 wait_began, wait_until;
	bool wait_is_carried; /* from an earlier stretch, so that its lengths fall short */
};

/* Gives each key a number, which starts as 0. */
struct numbers {
	struct intern keys;
	struct column values;
};

struct splicer {
	struct sink sink;
	struct sink *next;
	struct importer importer;
	struct splice splice;
	u64 start, end; /* of the recording */
	struct numbers by_serial, by_id, files, warnings;
	struct column lives;
	u32 life_count;
	ARRAY(struct sample) samples;
	ARRAY(struct interval) intervals;
};

static u32 *number_of(struct numbers *numbers, u32 a, u32 b, u32 c)
{
	return column_at(&numbers->values, intern_add(&numbers->keys, (u32[]){ a, b, c }, 12), u32);
}

static void numbers_free(struct numbers *numbers)
{
	intern_free(&numbers->keys);
	column_free(&numbers->values);
}

/* A process has a tid of 0. */
static u32 join_life(struct splicer *splicer, u32 serial, u32 pid, u32 tid)
{
	u32 *joined = number_of(&splicer->by_serial, splicer->splice.stretch, serial, !tid);
	u32 *latest = number_of(&splicer->by_id, splicer->splice.host, pid, tid);
	struct life *life = column_at(&splicer->lives, *latest, struct life);

	if (!*joined) {
		bool goes_on = pid && *latest && life->stretch != splicer->splice.stretch &&
			       life->seen_until == splicer->start;

		*joined = *latest = goes_on ? *latest : ++splicer->life_count;
	}
	life = column_at(&splicer->lives, *joined, struct life);
	life->stretch = splicer->splice.stretch;
	life->seen_until = splicer->end;
	return *joined;
}

static thread_id add_thread(struct importer *importer, thread_id id)
{
	struct splicer *splicer = container_of(importer, struct splicer, importer);
	struct profile_thread thread = import_thread_names(importer, id);

	thread.serial = join_life(splicer, thread.serial, thread.pid, thread.tid ?: UINT32_MAX);
	thread.process_serial = join_life(splicer, thread.process_serial, thread.pid, 0);
	return profile_add_thread(importer->to, thread);
}

/* One file for a path and a build id, and another for each `variant` above 0. */
static file_id add_file(struct splicer *splicer, file_id id, u32 variant)
{
	struct importer *importer = &splicer->importer;
	string_id path = import_string(importer, profile_file(importer->from, id)->path);
	string_id build =
		import_string(importer, profile_file_details(importer->from, id).build_id);
	file_id *copy = number_of(&splicer->files, path, build, variant);

	if (!*copy)
		*copy = id <= FILE_KERNEL && !variant ?
				id :
				profile_add_file(
					importer->to,
					(struct profile_file){ path, splicer->files.keys.count });
	import_file_details(importer, id, *copy);
	return *copy;
}

/* After a reboot or in generated code, the same place can be another function. */
static frame_id add_frame(struct importer *importer, frame_id id)
{
	struct splicer *splicer = container_of(importer, struct splicer, importer);
	const struct frame *original = profile_frame(importer->from, id);
	u32 own_variant = splicer->splice.stretch * 0x9e3779b1 +
			  profile_file(importer->from, original->file)->serial;

	for (u32 variant = 0;; variant = own_variant++) {
		struct frame frame = { original->offset, add_file(splicer, original->file, variant),
				       original->kind };
		frame_id unseen = importer->to->frames.count;
		frame_id copy = profile_add_frame(importer->to, frame);

		if (copy == unseen)
			import_name(importer, id, copy);
		if (copy == unseen || import_name_matches(importer, id, copy))
			return copy;
	}
}

/* A new stretch knows of no wait before its own start. */
static void carry_wait(struct splicer *splicer, struct sample *wait)
{
	u32 serial = profile_thread(splicer->importer.to, wait->thread)->serial;
	struct life *life = column_at(&splicer->lives, serial, struct life);
	bool goes_on = life->wait_until == wait->start;

	if (!(wait->flags & SAMPLE_CONTINUED))
		life->wait_is_carried = goes_on && wait->start == splicer->start;
	if (goes_on && life->wait_is_carried) {
		wait->flags |= SAMPLE_CONTINUED;
		wait->length = MAX(wait->length, wait->time - life->wait_began);
	} else {
		life->wait_began = wait->time - wait->length;
	}
	life->wait_until = wait->flags & SAMPLE_ONGOING ? wait->time : 0;
}

static void take_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct splicer *splicer = container_of(sink, struct splicer, sink);
	const struct profile_run *run = &splicer->importer.to->run;

	splicer->samples.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct sample sample = samples[i];

		sample.start += splicer->splice.shift;
		sample.woken += splicer->splice.shift;
		sample.time += splicer->splice.shift;
		if (sample.state == STATE_RUNNING ?
			    sample.time < run->start || sample.time >= run->end :
			    !sample_clip(&sample, run->start, run->end))
			continue;
		import_sample(&splicer->importer, &sample);
		if (sample.state != STATE_RUNNING && sample.state != STATE_LOST)
			carry_wait(splicer, &sample);
		array_push(&splicer->samples, sample);
	}
	splicer->next->samples(splicer->next, splicer->samples.items, splicer->samples.count);
}

static void take_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct splicer *splicer = container_of(sink, struct splicer, sink);
	const struct profile_run *run = &splicer->importer.to->run;

	splicer->intervals.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct interval part = intervals[i];

		part.start += splicer->splice.shift;
		part.end += splicer->splice.shift;
		if (!interval_clip(&part, run->start, run->end))
			continue;
		part.thread = import_thread(&splicer->importer, part.thread);
		array_push(&splicer->intervals, part);
	}
	splicer->next->intervals(splicer->next, splicer->intervals.items, splicer->intervals.count);
}

/* Each stretch repeats a warning with figures of its own, and a day has over a hundred. */
static void add_warning(struct splicer *splicer, const char *warning)
{
	struct profile *profile = splicer->importer.to;
	auto_array text_buffer words = { 0 };

	text_add(&words, "");
	for (const char *at = warning; *at; at++)
		text_add_bytes(&words, at, !isdigit((u8)*at));

	u32 id = intern_add(&splicer->warnings.keys, words.items, words.count);
	string_id *first = column_at(&splicer->warnings.values, id, string_id);

	*first = *first ?: profile_add_string(profile, warning);
	profile_warn(profile, "%s",
		     !strcmp(profile_string(profile, *first), warning) ?
			     warning :
			     "Later recordings have like warnings, with other figures.");
}

static int take_checkpoint(struct sink *sink, struct error *error)
{
	struct splicer *splicer = container_of(sink, struct splicer, sink);
	const struct profile *recorded = splicer->importer.from;

	array_for_each(warning, &recorded->run.warnings)
		add_warning(splicer, profile_string(recorded, *warning));
	return 0;
}

struct splicer *splicer_create(struct profile *profile, struct sink *next)
{
	struct splicer *splicer = xcalloc(1, sizeof(*splicer));

	splicer->sink = (struct sink){ take_samples, take_intervals, take_checkpoint };
	splicer->next = next;
	splicer->importer = (struct importer){ NULL, profile, add_frame, add_thread };
	array_reserve(&splicer->samples, 1);
	array_reserve(&splicer->intervals, 1);
	return splicer;
}

void splicer_destroy(struct splicer *splicer)
{
	importer_deinit(&splicer->importer);
	numbers_free(&splicer->by_serial);
	numbers_free(&splicer->by_id);
	numbers_free(&splicer->files);
	numbers_free(&splicer->warnings);
	column_free(&splicer->lives);
	array_free(&splicer->samples);
	array_free(&splicer->intervals);
	free(splicer);
}

struct sink *splicer_begin(struct splicer *splicer, const struct profile *recorded,
			   struct splice splice)
{
	importer_deinit(&splicer->importer);
	splicer->importer.from = recorded;
	splicer->splice = splice;
	splicer->start = recorded->run.start + splice.shift;
	splicer->end = recorded->run.end + splice.shift;
	return &splicer->sink;
}
