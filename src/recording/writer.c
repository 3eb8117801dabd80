#include "recording/writer.h"

#include <pthread.h>

#include "base/signals.h"
#include "recording/events.h"

#define SAMPLES_PER_BLOCK (1 << 15)
/* Past this the source waits for the disk, and counts what it loses meanwhile. */
#define LONGEST_QUEUE (64 * MIB)

typedef ARRAY(struct draft) draft_list;

struct recording_writer {
	struct sink sink;
	const struct profile *profile;
	char *path;
	int fd;

	struct dictionary_progress progress;
	struct draft samples, intervals;
	struct sample_coder sample_coder;
	struct interval_coder interval_coder;

	pthread_t thread;
	bool running;
	ZSTD_CCtx *compressor;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	draft_list queue;
	size_t queued_size;
	bool closing;
	int failure; /* an errno */
};

static int write_all(int fd, const byte_array *bytes)
{
	for (size_t done = 0; done < bytes->count;) {
		ssize_t written = write(fd, bytes->items + done, bytes->count - done);

		if (written <= 0)
			return written ? errno : ENOSPC;
		done += written;
	}
	return 0;
}

/* Waits for drafts, and takes them all. None means that the writer is closing. */
static draft_list take_queue(struct recording_writer *writer, int failure)
{
	pthread_mutex_lock(&writer->lock);
	writer->failure = failure;
	while (!writer->queue.count && !writer->closing)
		pthread_cond_wait(&writer->changed, &writer->lock);

	draft_list taken = writer->queue;

	writer->queue = (draft_list){ 0 };
	writer->queued_size = 0;
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	return taken;
}

static void *write_queue(void *argument)
{
	struct recording_writer *writer = argument;
	auto_array byte_array bytes = { 0 };
	u32 version = FORMAT_VERSION;
	int failure = 0;

	array_append(&bytes, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
	array_append(&bytes, (u8 *)&version, sizeof(version));
	for (draft_list drafts; (drafts = take_queue(writer, failure)).count; array_free(&drafts)) {
		array_for_each(draft, &drafts) {
			if (!failure) {
				draft_pack(draft, writer->compressor, &bytes);
				failure = write_all(writer->fd, &bytes);
			}
			bytes.count = 0;
			draft_free(draft);
		}
	}
	return NULL;
}

/* Leaves the draft empty. */
static void submit(struct recording_writer *writer, struct draft *draft)
{
	if (!draft->rows)
		return;
	pthread_mutex_lock(&writer->lock);
	while (writer->queued_size > LONGEST_QUEUE)
		pthread_cond_wait(&writer->changed, &writer->lock);
	array_push(&writer->queue, *draft);
	writer->queued_size += sizeof(*draft) + draft_size(draft);
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	*draft = (struct draft){ .kind = draft->kind };
}

static void submit_dictionary(struct recording_writer *writer)
{
	struct draft draft = { 0 };

	while (dictionary_draft(&writer->progress, writer->profile, &draft))
		submit(writer, &draft);
}

static void submit_samples(struct recording_writer *writer)
{
	submit_dictionary(writer);
	submit(writer, &writer->samples);
	writer->sample_coder = (struct sample_coder){ 0 };
}

static void submit_intervals(struct recording_writer *writer)
{
	submit_dictionary(writer);
	submit(writer, &writer->intervals);
	interval_coder_reset(&writer->interval_coder);
}

static void submit_all(struct recording_writer *writer, bool finished)
{
	struct draft run = { 0 };

	submit_samples(writer);
	submit_intervals(writer);
	run_draft(&writer->profile->run, finished, &run);
	submit(writer, &run);
}

static void take_samples(struct sink *sink, const struct sample *samples, size_t count)
{
	struct recording_writer *writer = container_of(sink, struct recording_writer, sink);

	for (size_t taken; count; samples += taken, count -= taken) {
		taken = MIN(count, SAMPLES_PER_BLOCK - writer->samples.rows);
		samples_put(&writer->sample_coder, &writer->samples, samples, taken);
		if (writer->samples.rows == SAMPLES_PER_BLOCK)
			submit_samples(writer);
	}
}

static void take_intervals(struct sink *sink, const struct interval *intervals, size_t count)
{
	struct recording_writer *writer = container_of(sink, struct recording_writer, sink);

	for (size_t taken; count; intervals += taken, count -= taken) {
		taken = MIN(count, BLOCK_MAX_ROWS - writer->intervals.rows);
		intervals_put(&writer->interval_coder, &writer->intervals, intervals, taken);
		if (writer->intervals.rows == BLOCK_MAX_ROWS)
			submit_intervals(writer);
	}
}

static int report_failure(struct recording_writer *writer, struct error *error)
{
	pthread_mutex_lock(&writer->lock);

	int failure = writer->failure;

	pthread_mutex_unlock(&writer->lock);
	if (!failure)
		return 0;
	return fail(error, failure,
		    "cannot write %s: %m; it keeps what was recorded until then. "
		    "Make room, or choose another place with -o",
		    writer->path);
}

static int take_checkpoint(struct sink *sink, struct error *error)
{
	struct recording_writer *writer = container_of(sink, struct recording_writer, sink);

	submit_all(writer, false);
	return report_failure(writer, error);
}

/* With signals blocked, a closed pipe or a file size limit is an error like any other. */
static int start_thread(struct recording_writer *writer)
{
	int code = -thread_start(&writer->thread, NULL, write_queue, writer);

	writer->running = !code;
	return code;
}

static void drain(struct recording_writer *writer)
{
	if (!writer->running)
		return;
	pthread_mutex_lock(&writer->lock);
	writer->closing = true;
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	pthread_join(writer->thread, NULL);
	writer->running = false;
}

int recording_writer_create(int fd, const char *path, const struct profile *profile,
			    struct recording_writer **out, struct error *error)
{
	struct recording_writer *writer = xcalloc(1, sizeof(*writer));

	*writer = (struct recording_writer){
		.sink = { take_samples, take_intervals, take_checkpoint },
		.profile = profile,
		.path = xstrdup(path),
		.fd = fd,
		.samples.kind = BLOCK_SAMPLES,
		.intervals.kind = BLOCK_INTERVALS,
		.compressor = ZSTD_createCCtx(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	interval_coder_reset(&writer->interval_coder);

	int code = writer->compressor ? start_thread(writer) : ENOMEM;

	if (code) {
		recording_writer_destroy(writer);
		return fail(error, code, "cannot start writing %s: %m", path);
	}
	*out = writer;
	return 0;
}

void recording_writer_destroy(struct recording_writer *writer)
{
	if (!writer)
		return;
	drain(writer);
	draft_free(&writer->samples);
	draft_free(&writer->intervals);
	interval_coder_free(&writer->interval_coder);
	ZSTD_freeCCtx(writer->compressor);
	free(writer->path);
	free(writer);
}

struct sink *recording_writer_sink(struct recording_writer *writer)
{
	return &writer->sink;
}

int recording_writer_finish(struct recording_writer *writer, struct error *error)
{
	submit_all(writer, true);
	drain(writer);
	return report_failure(writer, error);
}
