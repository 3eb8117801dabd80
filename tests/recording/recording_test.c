#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "cli/commands.h"
#include "recording/dictionary.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "support/random.h"
#include "support/recorded.h"

static struct recording *recording;
static struct error error;

/* NULL if it cannot be read. */
static struct collector *play(const char *path)
{
	struct collector *out = collector_create();

	recording_close(recording);
	recording = NULL;
	return recording_open(path, &recording, &error) ||
			       recording_play(recording, &out->sink, &error) ?
		       NULL :
		       out;
}

static const char *last_warning(void)
{
	const struct profile *profile = recording_profile(recording);
	size_t count = profile->run.warnings.count;

	return count ? profile_string(profile, profile->run.warnings.items[count - 1]) : "";
}

static void assert_same_table(const struct intern *a, const struct intern *b)
{
	cr_assert_eq(a->count, b->count);
	for (u32 id = 0; id < a->count; id++) {
		struct intern_value value = intern_get(a, id);

		cr_assert_eq(intern_find(b, value.bytes, value.size), id);
	}
}

static void assert_same_profile(const struct profile *a, const struct profile *b)
{
	assert_same_table(&a->strings, &b->strings);
	assert_same_table(&a->files, &b->files);
	assert_same_table(&a->frames, &b->frames);
	assert_same_table(&a->stacks, &b->stacks);
	assert_same_table(&a->threads, &b->threads);
	for (frame_id frame = 0; frame < a->frames.count; frame++) {
		const struct frame_name *x = profile_frame_name(a, frame);
		const struct frame_name *y = profile_frame_name(b, frame);

		cr_assert(x ? y && !memcmp(x, y, sizeof(*x) + x->count * sizeof(*x->places)) : !y);
	}
	for (file_id file = 0; file < a->files.count; file++) {
		cr_assert_eq(profile_file_details(a, file).build_id,
			     profile_file_details(b, file).build_id);
		cr_assert_eq(profile_file_details(a, file).names,
			     profile_file_details(b, file).names);
	}
	cr_assert_arr_eq(&a->run.on_cpu, &b->run.on_cpu, 4 * sizeof(bool));
	cr_assert_arr_eq(&a->run.period, &b->run.period,
			 offsetof(struct profile_run, metadata) -
				 offsetof(struct profile_run, period));
	cr_assert_eq(a->run.warnings.count, b->run.warnings.count);
	array_for_each(entry, &a->run.metadata)
		cr_assert_str_eq(profile_metadata(b, profile_string(a, entry->key)),
				 profile_string(a, entry->value));
}

/* What came out must be the start of what went in. Padding at a struct's end is left out. */
static void assert_is_prefix(const struct collector *out, const struct made_up *made)
{
	bool same = out->samples.count <= made->samples.count &&
		    out->intervals.count <= made->intervals.count;

	for (size_t i = 0; same && i < out->samples.count; i++)
		same = !memcmp(&out->samples.items[i], &made->samples.items[i],
			       offsetof(struct sample, flags) + 1);
	for (size_t i = 0; same && i < out->intervals.count; i++)
		same = !memcmp(&out->intervals.items[i], &made->intervals.items[i],
			       sizeof(struct interval));
	cr_assert(same);
}

static void assert_reads_back(const char *path, const struct made_up *made)
{
	struct collector *out = play(path);

	cr_assert(out, "%s", error.message);
	cr_assert(recording_is_whole(recording));
	cr_assert_eq(out->samples.count, made->samples.count);
	cr_assert_eq(out->intervals.count, made->intervals.count);
	assert_is_prefix(out, made);
	assert_same_profile(made->profile, recording_profile(recording));
}

static u64 any_size(u64 *seed, unsigned most_bits)
{
	return 1 + random_below(seed, 1ULL << random_below(seed, most_bits));
}

static void add_random_dictionary(struct profile *profile, u64 *seed, int count)
{
	for (int i = 0; i < count; i++) {
		auto_free char *text = xasprintf("name \xff%d", i);
		string_id name = profile_add_string(profile, text);
		file_id file = profile_add_file(profile, (struct profile_file){ name, i + 1 });
		struct frame frame = { -any_size(seed, 64), file, FRAME_USER + i % 4 };
		frame_id frames[] = { profile_add_frame(profile, frame), FRAME_TRUNCATED };
		struct source_place places[] = { { name, 0, name, UINT32_MAX }, { 0, name } };

		if (i % 3)
			profile_name_frame(profile, frames[0], any_size(seed, 64), places, i % 3);
		profile_describe_file(profile, file, (struct file_details){ name, i % 5 });
		profile_add_stack(profile, frames, 1 + i % 2);
		profile_add_thread(profile,
				   (struct profile_thread){ i + 1, i / 2, 100 + i / 2,
							    any_size(seed, 22), name, name - 1 });
	}
}

static struct sample random_sample(u64 *seed, u32 ids)
{
	struct sample sample = { .start = any_size(seed, 60) };
	u32 *members[] = { &sample.thread,     &sample.user,	     &sample.kernel, &sample.waker,
			   &sample.waker_user, &sample.waker_kernel, &sample.lock };

	for (size_t i = 0; i < COUNT_OF(members); i++)
		*members[i] = random_below(seed, ids + 1);
	sample.lock_owner = any_size(seed, 32);
	sample.cpu = any_size(seed, 16);
	sample.state = random_below(seed, 6);
	sample.reason = random_below(seed, 13);
	sample.flags = random_below(seed, 8);

	u64 span = sample.state == STATE_RUNNING ? 0 : any_size(seed, 40);

	sample.time = sample.start + span;
	sample.woken = sample.start + random_below(seed, span + 1);
	sample.weight = span && random_below(seed, 2) ? span : any_size(seed, 40);
	sample.length = span ? span + any_size(seed, 40) - 1 : 0;
	return sample;
}

/* Uses every member of everything. A kept recording was made from it, so it must not change. */
static struct made_up *random_stream(u64 seed, int ids, size_t rows)
{
	struct made_up *made = made_up_another(true, true);
	struct profile *profile = made->profile;
	auto_free u64 *ends = xcalloc(ids + 1, sizeof(*ends));

	add_random_dictionary(profile, &seed, ids);
	profile->run.every_wait = true;
	profile->run.realtime_offset = -5;
	profile->run.quality = (struct quality){ 5, 4, 3, 2, 1 };
	profile_set_metadata(profile, "host", "example");
	profile_warn(profile, "Mind the gap.");
	for (size_t i = 0; i < rows; i++) {
		struct sample sample = random_sample(&seed, ids);
		u64 *end = &ends[sample.thread];
		u64 start = random_below(&seed, 10) ? *end : *end + any_size(&seed, 40);

		*end = start + any_size(&seed, 30);
		array_push(&made->samples, sample);
		array_push(&made->intervals, (struct interval){ start, *end, sample.thread,
								sample.cpu % 2 ? 1 : sample.cpu,
								sample.state, sample.flags & 1 });
	}
	return made;
}

static const struct state_totals some_totals = { { 10, 20, 30, 15, 25 }, 7, 40 };

Test(recording, totals_read_back_and_those_that_exceed_their_stretch_are_damage)
{
	for (u64 length = 100; length >= 89; length -= 11) {
		struct made_up *made = made_up_another(true, true);
		thread_id thread = made_up_thread(made, "app", 1, "app", 1);

		array_push(&made->intervals, (struct interval){ 1, 5, thread, 0, STATE_LOST });
		array_push(&made->intervals,
			   (struct interval){ 5, 5 + length, thread, 0, STATE_LOST,
					      .totals = &some_totals });

		struct collector *out = play(made_up_save(made, "a.bprof", 1));

		cr_assert(!out == (length < 100));
		if (!out)
			continue;
		cr_assert(!out->intervals.items[0].totals);
		cr_assert_arr_eq(out->intervals.items[1].totals, &some_totals, sizeof(some_totals));
	}
}

Test(recording, any_stream_reads_back_exactly)
{
	for (u64 seed = 1; seed <= 30; seed++) {
		struct made_up *made = random_stream(seed, seed, seed * seed - 1);

		assert_reads_back(made_up_save(made, "a.bprof", 1 + seed % 7), made);
	}
}

Test(recording, a_stream_larger_than_a_block_reads_back_exactly)
{
	struct made_up *made = random_stream(1, 50, BLOCK_MAX_ROWS + 10);

	made->samples.count = 40000;
	assert_reads_back(made_up_save(made, "a.bprof", 1), made);
}

Test(recording, a_stream_that_compresses_to_nothing_is_still_read)
{
	struct made_up *made = made_up_another(true, true);
	thread_id thread = made_up_thread(made, "a", 1, "a", 1);
	auto_free char *long_name = memset(xcalloc(MAX_STRING_SIZE + 1, 1), 'x', MAX_STRING_SIZE);

	profile_add_string(made->profile, long_name);
	for (int i = 0; i < 5000; i++)
		made_up_run(made, thread, "", 1);
	assert_reads_back(made_up_save(made, "a.bprof", 1), made);
}

Test(recording, every_member_of_the_first_format_keeps_its_meaning)
{
	static const char *const states[] = { "running",	 "runnable", "sleeping",
					      "uninterruptible", "stopped",  "lost" };
	static const char *const reasons[] = { "running", "other",	"lock",	     "disk",
					       "poll",	  "network",	"pipe",	     "sleep",
					       "child",	  "page fault", "preempted", "CPU quota",
					       "GIL" };

	assert_reads_back(KEPT_RECORDINGS "/every-member.bprof", random_stream(7, 6, 24));
	for (size_t i = 0; i < COUNT_OF(states); i++)
		cr_assert_str_eq(state_name(i), states[i]);
	for (size_t i = 0; i < COUNT_OF(reasons); i++)
		cr_assert_str_eq(reason_name(i), reasons[i]);
}

Test(recording, a_stack_past_the_limit_is_cut_and_marked)
{
	struct made_up *made = made_up_another(true, false);
	auto_free frame_id *frames = xcalloc(MAX_STACK_DEPTH + 1, sizeof(*frames));

	made_up_run(made, made_up_thread(made, "a", 1, "a", 1), "", 1)->user =
		profile_add_stack(made->profile, frames, MAX_STACK_DEPTH + 1);

	stack_id read = play(made_up_save(made, "a.bprof", 1))->samples.items[0].user;
	struct stack stack = profile_stack(recording_profile(recording), read);

	cr_assert_eq(stack.depth, MAX_STACK_DEPTH);
	cr_assert_eq(stack.frames[stack.depth - 1], FRAME_TRUNCATED);
}

Test(recording, a_string_or_a_path_past_the_limit_is_cut)
{
	struct made_up *made = made_up_another(true, false);
	auto_free char *text = memset(xcalloc(MIB + 1, 1), 'x', MIB);
	frame_id frame = made_up_frame(made, FRAME_USER, text, text);

	cr_assert(play(made_up_save(made, "a.bprof", 1)));

	const struct profile *read = recording_profile(recording);
	string_id path = profile_file(read, profile_frame(read, frame)->file)->path;

	cr_assert_eq(strlen(profile_string(read, path)), 4096);
	cr_assert_eq(
		strlen(profile_string(read, profile_frame_name(read, frame)->places->function)),
		65536);
}

Test(recording, names_and_metadata_that_come_later_replace_earlier_ones)
{
	struct made_up *made = made_up_another(true, false);
	const char *path = made_up_save(made, "a.bprof", 1);
	auto_close int fd = open(path, O_WRONLY | O_TRUNC);
	frame_id frame = made_up_frame(made, FRAME_USER, "/bin/app", "first");
	struct recording_writer *writer;

	profile_set_metadata(made->profile, "target", "first");
	cr_assert_eq(recording_writer_create(fd, path, made->profile, &writer, &error), 0);
	recording_writer_sink(writer)->checkpoint(recording_writer_sink(writer), &error);
	profile_set_metadata(made->profile, "target", "second");
	profile_name_frame(made->profile, frame, 0,
			   &(struct source_place){ profile_add_string(made->profile, "second") },
			   1);
	cr_assert_eq(recording_writer_finish(writer, &error), 0);
	recording_writer_destroy(writer);
	assert_reads_back(path, made);
}

static off_t size_of(const char *path)
{
	struct stat status;

	cr_assert_eq(stat(path, &status), 0);
	return status.st_size;
}

Test(recording, cut_anywhere_it_gives_whole_checkpoints_and_a_warning)
{
	struct made_up *made = random_stream(2, 3, 12);
	const char *path = made_up_save(made, "a.bprof", 4);
	size_t samples = 12;

	for (off_t size = size_of(path); size--;) {
		cr_assert_eq(truncate(path, size), 0);

		struct collector *out = play(path);
		size_t now = out ? out->samples.count : 0;

		cr_assert(now == samples || now == samples - 3);
		samples = now;
		assert_contains(out ? last_warning() : error.message, size ? "cut" : "empty");
		if (out)
			assert_is_prefix(out, made);
	}
}

Test(recording, a_flipped_bit_anywhere_is_noticed_and_what_is_read_is_right)
{
	struct made_up *made = random_stream(3, 3, 12);
	const char *path = made_up_save(made, "a.bprof", 4);
	auto_close int fd = open(path, O_RDWR);
	u8 byte;

	for (off_t at = 0; pread(fd, &byte, 1, at) == 1; at++) {
		cr_assert_eq(pwrite(fd, &(u8){ byte ^ 1 << at % 8 }, 1, at), 1);

		struct collector *out = play(path);

		if (out) {
			assert_contains(last_warning(), "cut");
			assert_is_prefix(out, made);
		}
		cr_assert_eq(pwrite(fd, &byte, 1, at), 1);
	}
}

Test(recording, a_file_that_is_none_is_refused_with_the_reason)
{
	static const char *const cases[][2] = {
		{ "echo 'main;work 10' >x", "not a bprof recording" },
		{ "echo PERFILE2 and so on >x", "perf report" },
		{ "printf '\\211BPROF\\r\\n\\2\\0\\0\\0' >x", "format version 2" },
		{ "mkdir x", "folder" },
		{ "mkfifo x", "not a regular file" },
		{ "true", "No such file" },
	};
	auto_free char *path = xasprintf("%s/x", scratch_folder());

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		shell_ok("rm -rf x; %s", cases[i][0]);
		cr_assert_null(play(path));
		assert_contains(error.message, cases[i][1]);
	}
}

/* A sound recording with one more block before its end. */
static const char *with_block(struct made_up *made, struct draft *draft, u32 claimed_rows)
{
	const char *path = made_up_save(made, "a.bprof", 1);
	auto_array byte_array bytes = { 0 };
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	struct draft run = { 0 };

	draft_pack(draft, compressor, &bytes);
	if (claimed_rows) {
		memcpy(bytes.items + 8, &claimed_rows, sizeof(u32));
		memcpy(bytes.items, &(u32){ crc32(0, bytes.items + 4, bytes.count - 4) },
		       sizeof(u32));
	}
	run_draft(&made->profile->run, true, &run);
	draft_pack(&run, compressor, &bytes);

	FILE *file = fopen(path, "a");

	fwrite(bytes.items, 1, bytes.count, file);
	fclose(file);
	ZSTD_freeCCtx(compressor);
	draft_free(draft);
	draft_free(&run);
	return path;
}

Test(recording, kinds_and_columns_of_a_later_version_are_skipped)
{
	struct made_up *made = random_stream(4, 3, 5);
	struct draft kind = { 999, 1 }, column = { BLOCK_SAMPLES, 1 };

	draft_put(&kind, 1, 42);
	assert_reads_back(with_block(made, &kind, 0), made);
	assert_contains(run_main(dump_main, "a.bprof").out, "kind=999 (unknown, skipped)");

	draft_put(&column, SAMPLES_WEIGHT, zigzag(77) + 1);
	draft_put(&column, SAMPLES_REASON, 200);
	draft_put(&column, MAX_COLUMNS - 1, 42);

	struct sample last = play(with_block(made, &column, 0))->samples.items[5];

	cr_assert_eq(last.weight, 77);
	cr_assert_eq(last.reason, REASON_OTHER);
}

Test(recording, a_block_that_is_sealed_but_wrong_is_an_error)
{
	struct made_up *made = random_stream(5, 3, 5);
	struct draft bad_id = { BLOCK_SAMPLES, 1 }, bomb = { BLOCK_SAMPLES, 1 };

	draft_put(&bad_id, SAMPLES_USER, 1000);
	cr_assert_null(play(with_block(made, &bad_id, 0)));
	assert_contains(error.message, "damaged at byte");
	cr_assert(play(with_block(made, &bomb, 2)));
	cr_assert_null(play(with_block(made, &bomb, BLOCK_MAX_ROWS)));
}

Test(recording, a_failed_write_is_reported_and_raises_no_signal)
{
	struct made_up *made = made_up_another(true, true);
	struct recording_writer *writer;
	int ends[2];

	cr_assert_eq(pipe(ends), 0);
	close(ends[0]);
	cr_assert_eq(recording_writer_create(ends[1], "out", made->profile, &writer, &error), 0);
	cr_assert_eq(recording_writer_finish(writer, &error), -EPIPE);
	assert_contains(error.message, "cannot write out: Broken pipe");
	recording_writer_destroy(writer);
}

Test(recording, dump_lists_the_header_and_records_in_stored_order)
{
	struct made_up *made = made_up_another(true, true);
	thread_id thread = made_up_thread(made, "app", 7, "a\033[2Jb", 8);
	static const char *const expected[] = {
		"bprof recording version=1 whole",
		"pid=7 tid=8 process=\"app\" name=\"a?[2Jb\"",
		"function=\"work\"",
		"state=running time=1000000000005 weight=5",
		"leaf=\"work\"",
		"interval thread=1 tid=8 cpu=0 state=running start=1000000000000 end=1000000000005",
		"run start=1000000000000 end=1001000000000",
		"sample thread=1 tid=8 cpu=0 state=sleeping",
		"length=9 reason=\"lock\"",
		"finished",
	};

	made_up_run(made, thread, "main work", 5);
	made_up_wait(made, thread, "main", 9, REASON_LOCK);
	made_up_save(made, "profile.bprof", 2);

	const char *rest = run_main(dump_main, "").out;

	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		assert_contains(rest, expected[i]);
		rest = strstr(rest, expected[i]);
	}
}
