#include "recording/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "recording/events.h"

#define BATCH 512

struct recording {
	char *path;
	int fd;
	struct dictionary dictionary;
	u64 good_end; /* of the last run block before any damage */
	bool finished;
};

struct playback {
	struct recording *recording;
	struct sink *sink;
	struct block block;
	u32 rows_left;
	int failure; /* stays, so that asking again cannot pass over it */
	struct sample_coder sample_coder;
	struct interval_coder interval_coder;

	struct inspector *inspector; /* or NULL */
	struct dictionary inspected;

	union {
		struct sample samples[BATCH];
		struct interval intervals[BATCH];
	};
};

static int check_header(const struct recording *recording, struct error *error)
{
	const char *path = recording->path;
	u8 header[FORMAT_HEADER_SIZE] = { 0 };
	ssize_t size = pread(recording->fd, header, sizeof(header), 0);
	struct cursor rest = cursor_at(cursor_over(header, sizeof(header)), FORMAT_MAGIC_SIZE);
	u32 version = cursor_get(&rest, u32);

	if (size < 0)
		return fail(error, errno, "cannot read %s: %m", path);
	if (!size)
		return fail(error, ENODATA, "%s is empty; make a recording with bprof record",
			    path);
	if (!memcmp(header, "PERFILE2", 8))
		return fail(error, EINVAL, "%s was made by perf, not bprof; use perf report", path);
	if (memcmp(header, FORMAT_MAGIC, MIN(size, FORMAT_MAGIC_SIZE)) != 0)
		return fail(error, EINVAL,
			    "%s is not a bprof recording; make one with bprof record", path);
	if (size == sizeof(header) && version != FORMAT_VERSION)
		return fail(error, ENOTSUP,
			    "%s is in format version %u, and this bprof reads version %u; "
			    "use a newer bprof",
			    path, version, FORMAT_VERSION);
	return 0;
}

static int load_entries(struct dictionary *dictionary, struct block *block,
			struct inspector *inspector)
{
	int result = block_unpack(block);
	u64 previous = 0;

	if (result)
		return result;
	for (u32 row = 0; row < block->rows && !dictionary->failed; row++) {
		u32 id = dictionary_read_row(dictionary, block, &previous);

		if (inspector)
			inspector->entry(inspector, block->kind, id);
	}
	return dictionary->failed || !block_is_sound(block) ? -EBADMSG : 0;
}

static int load_block(struct recording *recording, struct block *block)
{
	int result = block_read(block, recording->fd);

	if (!result && is_dictionary_block(block->kind))
		return load_entries(&recording->dictionary, block, NULL);
	if (result || block->kind != BLOCK_RUN)
		return result;
	result = block_unpack(block) ?:
			 run_read(block, &recording->dictionary.profile->run, &recording->finished);
	if (!result)
		recording->good_end = block->end;
	return result;
}

/* `stop` is why loading stopped at `offset`, or 0 at the file's end. */
static int explain_end(struct recording *recording, int stop, u64 offset, struct error *error)
{
	struct profile *profile = recording->dictionary.profile;
	double seconds = (double)(profile->run.end - profile->run.start) / SECOND;
	const char *path = recording->path;

	if (stop && stop != -EBADMSG && stop != -ENODATA)
		return fail(error, -stop, "cannot read %s: %m", path);
	if (!recording->good_end)
		return fail(error, EBADMSG,
			    "%s is %s before its first checkpoint, so nothing can be read; "
			    "copy or record it again",
			    path, stop == -EBADMSG ? "damaged" : "cut");
	if (recording->finished && stop)
		profile_warn(profile,
			     "The bytes from %" PRIu64 " on follow the recording's end, "
			     "and are ignored.",
			     offset);
	else if (stop == -EBADMSG)
		profile_warn(profile,
			     "The recording is damaged at byte %" PRIu64 ", and is cut there: "
			     "this is its first %.2f s.",
			     offset, seconds);
	else if (!recording->finished)
		profile_warn(profile,
			     "The recording is cut after %.2f s: it is still being written, "
			     "or bprof was killed, the disk was full or a copy stopped early.",
			     seconds);
	return 0;
}

static int load(struct recording *recording, struct error *error)
{
	cleanup(block_free) struct block block = { .end = FORMAT_HEADER_SIZE };
	struct stat status;

	if (recording->fd < 0 || fstat(recording->fd, &status))
		return fail(error, errno, "cannot open %s: %m", recording->path);
	if (!S_ISREG(status.st_mode))
		return fail(error, EINVAL, "%s is %s", recording->path,
			    S_ISDIR(status.st_mode) ? "a folder; name a recording in it" :
						      "not a regular file; save it to one first");

	int result = check_header(recording, error);

	if (result)
		return result;
	while (!result && block.end < (u64)status.st_size)
		result = block_find(&block, recording->fd, block.end, status.st_size) ?:
				 load_block(recording, &block);
	recording->dictionary.failed = false;
	return explain_end(recording, result, block.offset, error);
}

int recording_open(const char *path, struct recording **out, struct error *error)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->path = xstrdup(path);
	recording->dictionary.profile = profile_create();
	recording->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	int result = load(recording, error);

	if (result)
		recording_close(recording);
	else
		*out = recording;
	return result;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	close_at(&recording->fd);
	profile_destroy(recording->dictionary.profile);
	dictionary_deinit(&recording->dictionary);
	free(recording->path);
	free(recording);
}

struct profile *recording_profile(const struct recording *recording)
{
	return recording->dictionary.profile;
}

bool recording_is_whole(const struct recording *recording)
{
	return recording->finished;
}

struct playback *playback_create(struct recording *recording, struct sink *sink)
{
	struct playback *playback = xcalloc(1, sizeof(*playback));

	playback->recording = recording;
	playback->sink = sink;
	playback->block.end = FORMAT_HEADER_SIZE;
	playback->inspected.profile = recording_profile(recording);
	return playback;
}

void playback_destroy(struct playback *playback)
{
	if (!playback)
		return;
	block_free(&playback->block);
	interval_coder_free(&playback->interval_coder);
	dictionary_deinit(&playback->inspected);
	free(playback);
}

/* Entering the same rows again finds the same ids. */
static int inspect_block(struct playback *playback)
{
	struct inspector *inspector = playback->inspector;
	struct block *block = &playback->block;
	int fd = playback->recording->fd;
	struct profile_run run = { 0 };
	bool finished;

	inspector->block(inspector, block->offset, block->end - block->offset, block->kind,
			 block->rows);
	if (is_dictionary_block(block->kind))
		return block_read(block, fd) ?:
					       load_entries(&playback->inspected, block, inspector);
	if (block->kind != BLOCK_RUN)
		return 0;

	int result = block_read(block, fd)	 ?:
			     block_unpack(block) ?:
						   run_read(block, &run, &finished);

	if (!result)
		inspector->run(inspector, &run, finished);
	return result;
}

static int enter_next_block(struct playback *playback)
{
	const struct recording *recording = playback->recording;
	struct block *block = &playback->block;
	int result = block_find(block, recording->fd, block->end, recording->good_end);

	if (!result && playback->inspector)
		result = inspect_block(playback);
	if (result)
		return result;
	if (block->kind == BLOCK_SAMPLES && playback->sink->samples)
		playback->sample_coder = (struct sample_coder){ 0 };
	else if (block->kind == BLOCK_INTERVALS && playback->sink->intervals)
		interval_coder_reset(&playback->interval_coder);
	else
		return 0;
	playback->rows_left = block->rows;
	return block_read(block, recording->fd) ?: block_unpack(block);
}

static int send_batch(struct playback *playback)
{
	struct dictionary *dictionary = &playback->recording->dictionary;
	struct block *block = &playback->block;
	size_t count = MIN(playback->rows_left, BATCH);

	playback->rows_left -= count;
	dictionary->failed = false;
	if (block->kind == BLOCK_SAMPLES)
		samples_get(&playback->sample_coder, dictionary, block, playback->samples, count);
	else
		intervals_get(&playback->interval_coder, dictionary, block, playback->intervals,
			      count);
	if (dictionary->failed || !block_is_sound(block))
		return -EBADMSG;
	if (block->kind == BLOCK_SAMPLES)
		playback->sink->samples(playback->sink, playback->samples, count);
	else
		playback->sink->intervals(playback->sink, playback->intervals, count);
	return 0;
}

int playback_step(struct playback *playback, struct error *error)
{
	const struct recording *recording = playback->recording;
	int result = playback->failure;

	while (!result && !playback->rows_left) {
		if (playback->block.end >= recording->good_end)
			return 0;
		result = enter_next_block(playback);
	}
	result = result ?: send_batch(playback);
	if (!result)
		return 1;
	playback->failure = result;
	if (result != -EBADMSG && result != -ENODATA)
		return fail(error, -result, "cannot read %s: %m", recording->path);
	return fail(error, EBADMSG,
		    "%s is damaged at byte %" PRIu64 ", or changed while it was read; "
		    "copy or record it again",
		    recording->path, playback->block.offset);
}

static int play_all(struct recording *recording, struct sink *sink, struct inspector *inspector,
		    struct error *error)
{
	struct playback *playback = playback_create(recording, sink);
	int result;

	playback->inspector = inspector;
	do
		result = playback_step(playback, error);
	while (result > 0);
	playback_destroy(playback);
	return result;
}

int recording_play(struct recording *recording, struct sink *sink, struct error *error)
{
	return play_all(recording, sink, NULL, error) ?: sink->checkpoint(sink, error);
}

int recording_inspect(struct recording *recording, struct inspector *inspector, struct error *error)
{
	return play_all(recording, &inspector->sink, inspector, error);
}
