#include "symbols/namer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/signals.h"
#include "base/table.h"
#include "base/text.h"
#include "symbols/lane.h"

#define LANES 2
#define FRAMES_PER_JOB 256
#define MAX_ACTIVE_FILES 8192 /* each holds descriptors, even after it is closed */
#define DEFAULT_PATIENCE (30 * SECOND)
#define SLOW_JOB SECOND /* after which the other files of its lane move to another */
#define PROGRESS_INTERVAL (250 * MILLISECOND)

struct file {
	struct question question;
	struct open_binary *binary; /* from the open until nothing more is to come of it */
	struct file_stamp first_stamp;
	struct runner *runner; /* whose worker has read it */
	asked_list waiting;
	asked_list provisional; /* answered, but to be asked again after the download */
	download_id download;
	bool is_open, is_running;
	bool is_active; /* on the list of those with work to come */
	TAILQ_ENTRY(file) link;
};

struct runner {
	struct namer *namer;
	struct lane lane;
	pthread_t thread;
	bool started;
	u64 busy_since; /* or 0 */
};

struct namer {
	struct profile *profile;
	void (*progress)(const char *line);
	bool symbols_only;
	struct lane_setup setup;
	int news; /* an eventfd: a job or a download has ended */
	asked_list requests;

	pthread_mutex_t lock;
	pthread_cond_t work;
	struct table files;  /* by id */
	struct table rooted; /* by mount: an open_binary there that has a root of its own */
	TAILQ_HEAD(, file) active;
	size_t active_count;
	job_list done;
	struct runner runners[LANES];
	bool stopping;
};

static void release_binary(struct namer *namer, struct file *file)
{
	if (file->binary && table_get(&namer->rooted, file->binary->mount) == file->binary)
		table_remove(&namer->rooted, file->binary->mount);
	open_binary_destroy(file->binary);
	file->binary = NULL;
}

/* Puts a file on or off the active list, as its state now asks. */
static void review(struct namer *namer, struct file *file)
{
	bool active = file->waiting.count || file->is_running || file->download;

	if (active && !file->is_active)
		TAILQ_INSERT_TAIL(&namer->active, file, link);
	else if (!active && file->is_active)
		TAILQ_REMOVE(&namer->active, file, link);
	namer->active_count += active - file->is_active;
	file->is_active = active;
	if (active)
		return;
	array_free(&file->waiting);
	array_free(&file->provisional);
	if (!file->is_open)
		release_binary(namer, file);
}

static bool may_run(const struct runner *runner, const struct file *file)
{
	const struct runner *owner = file->runner;

	if (file->is_running || !file->waiting.count)
		return false;
	return !owner || owner == runner ||
	       (owner->busy_since && clock_now() - owner->busy_since > SLOW_JOB);
}

static struct file *next_file(struct runner *runner)
{
	struct file *file;

	TAILQ_FOREACH(file, &runner->namer->active, link)
		if (may_run(runner, file))
			break;
	return file;
}

/* Called with the lock, which it lets go of meanwhile. */
static void run_job(struct runner *runner, struct file *file)
{
	struct namer *namer = runner->namer;
	struct job job = { file->binary, file->question };
	size_t count = MIN(file->waiting.count, FRAMES_PER_JOB);

	file->waiting.count -= count;
	array_append(&job.frames, file->waiting.items + file->waiting.count, count);
	file->runner = runner;
	file->is_running = true;
	runner->busy_since = clock_now();
	pthread_mutex_unlock(&namer->lock);
	lane_run(&runner->lane, &job);
	pthread_mutex_lock(&namer->lock);
	runner->busy_since = 0;
	file->is_running = false;
	file->question = job.question;
	job.download = file->download = job.download ?: file->download;
	if (file->download)
		array_append(&file->provisional, job.frames.items, count);
	array_push(&namer->done, job);
	/* To the back, so that files take turns. */
	TAILQ_REMOVE(&namer->active, file, link);
	TAILQ_INSERT_TAIL(&namer->active, file, link);
	review(namer, file);
	eventfd_write(namer->news, 1);
}

static void *run(void *opaque)
{
	struct runner *runner = opaque;
	struct namer *namer = runner->namer;

	lane_prepare(&runner->lane);
	pthread_mutex_lock(&namer->lock);
	while (!namer->stopping) {
		struct file *file = next_file(runner);

		if (file)
			run_job(runner, file);
		else
			pthread_cond_wait(&namer->work, &namer->lock);
	}
	pthread_mutex_unlock(&namer->lock);
	return NULL;
}

static int start_runners(struct namer *namer)
{
	int status = 0;

	for (struct runner *runner = namer->runners; !status && runner < namer->runners + LANES;
	     runner++) {
		runner->namer = namer;
		lane_init(&runner->lane, &namer->setup);
		status = thread_start(&runner->thread, NULL, run, runner);
		runner->started = !status;
	}
	return status;
}

static int start(struct namer *namer, const struct namer_options *options, struct error *error)
{
	struct lane_setup *setup = &namer->setup;

	if (options->symfs) {
		setup->symfs = open(options->symfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (setup->symfs < 0)
			return fail(error, errno, "cannot use %s as a folder of debug files: %m",
				    options->symfs);
	}
	setup->our_root = open("/", O_PATH | O_CLOEXEC);
	namer->news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (setup->our_root < 0 || namer->news < 0)
		return fail(error, errno, "cannot start naming frames: %m");
	if (!options->no_servers)
		setup->downloads = downloads_create(namer->news);

	int status = start_runners(namer);

	return status ? fail(error, -status, "cannot start a thread to name frames: %m") : 0;
}

int namer_create(struct nursery *nursery, struct profile *profile,
		 const struct namer_options *options, struct namer **out, struct error *error)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));

	*namer = (struct namer){
		.profile = profile,
		.progress = options->progress,
		.symbols_only = options->symbols_only,
		.setup = { nursery, NULL, -1, -1, options->patience ?: DEFAULT_PATIENCE },
		.news = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.active = TAILQ_HEAD_INITIALIZER(namer->active),
	};

	int status = start(namer, options, error);

	if (status)
		namer_destroy(namer);
	else
		*out = namer;
	return status;
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	pthread_mutex_lock(&namer->lock);
	namer->stopping = true;
	pthread_cond_broadcast(&namer->work);
	pthread_mutex_unlock(&namer->lock);
	for (size_t i = 0; i < LANES && namer->runners[i].started; i++) {
		lane_cancel(&namer->runners[i].lane);
		pthread_join(namer->runners[i].thread, NULL);
		lane_deinit(&namer->runners[i].lane);
	}
	downloads_destroy(namer->setup.downloads);
	table_for_each(slot, &namer->files) {
		struct file *file = slot->value;

		release_binary(namer, file);
		array_free(&file->waiting);
		array_free(&file->provisional);
		free(file);
	}
	table_free(&namer->files);
	table_free(&namer->rooted);
	job_list_free(&namer->done);
	array_free(&namer->requests);
	close_at(&namer->setup.our_root);
	close_at(&namer->setup.symfs);
	close_at(&namer->news);
	free(namer);
}

static bool has_room_for(struct namer *namer, const struct file *file)
{
	if (file->is_active || namer->active_count < MAX_ACTIVE_FILES)
		return true;
	profile_warn(
		namer->profile,
		"New files came faster than they could be read, so some frames have no names.");
	return false;
}

/* Needs the lock. */
static void pass_on_requests(struct namer *namer)
{
	array_for_each(asked, &namer->requests) {
		struct file *file = table_get(&namer->files, asked->frame.file);

		if (file && file->binary && has_room_for(namer, file)) {
			array_push(&file->waiting, *asked);
			review(namer, file);
		} else {
			leave_unnamed(namer->profile, asked->id);
		}
	}
	namer->requests.count = 0;
}

/* A process that is gone had the same root as others that see binaries through the same mount. */
static void share_root(struct namer *namer, struct open_binary *binary)
{
	const struct open_binary *other = table_get(&namer->rooted, binary->mount);

	if (binary->root_is_unknown && other)
		binary->root = fcntl(other->root, F_DUPFD_CLOEXEC, 0);
	if (binary->root >= 0)
		table_put(&namer->rooted, binary->mount, binary);
}

void namer_open_file(struct namer *namer, file_id file, const struct binary_origin *origin)
{
	struct open_binary *binary = open_binary_create(origin, namer->setup.our_root);

	pthread_mutex_lock(&namer->lock);

	struct file *state = table_get(&namer->files, file);

	if (!state) {
		state = xcalloc(1, sizeof(*state));
		*state = (struct file){ .question = { file, .symbols_only = namer->symbols_only },
					.first_stamp = binary->stamp };
		table_put(&namer->files, file, state);
	}
	if (state->binary) {
		open_binary_destroy(binary);
	} else {
		share_root(namer, binary);
		binary->stamp = state->first_stamp;
		state->binary = binary;
	}
	state->is_open = true;
	pthread_mutex_unlock(&namer->lock);
}

void namer_close_file(struct namer *namer, file_id file)
{
	pthread_mutex_lock(&namer->lock);

	struct file *state = table_get(&namer->files, file);

	pass_on_requests(namer);
	if (state) {
		state->is_open = false;
		review(namer, state);
	}
	pthread_mutex_unlock(&namer->lock);
}

void namer_request(struct namer *namer, frame_id frame)
{
	array_push(&namer->requests, { frame, *profile_frame(namer->profile, frame) });
}

/* Needs the lock. */
static void follow_download(struct namer *namer, struct file *file)
{
	struct download_status status = downloads_status(namer->setup.downloads, file->download);

	if (status.state == DOWNLOAD_WAITING)
		return;
	if (status.state == DOWNLOAD_DONE) {
		file->question.version++;
		array_append(&file->waiting, file->provisional.items, file->provisional.count);
	} else if (status.state == DOWNLOAD_FAILED) {
		profile_warn(namer->profile,
			     "Some debug files could not be fetched from DEBUGINFOD_URLS: %s.",
			     status.error == ELIBACC ? "libdebuginfod is not installed" :
						       strerror(status.error));
	}
	file->provisional.count = 0;
	file->download = 0;
	review(namer, file);
}

/* Tells whether more is to come. */
static bool deliver(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	pass_on_requests(namer);
	for (struct file *file = TAILQ_FIRST(&namer->active), *next; file; file = next) {
		next = TAILQ_NEXT(file, link);
		if (file->download && !file->is_running)
			follow_download(namer, file);
	}

	job_list done = namer->done;
	bool more = !TAILQ_EMPTY(&namer->active);

	namer->done = (job_list){ 0 };
	pthread_mutex_unlock(&namer->lock);
	if (more)
		pthread_cond_broadcast(&namer->work);
	array_for_each(job, &done)
		job_enter(job, namer->profile);
	job_list_free(&done);
	return more;
}

void namer_deliver(struct namer *namer)
{
	deliver(namer);
}

static void tell_progress(struct namer *namer)
{
	auto_array text_buffer line = { 0 };
	const struct file *file, *shown = NULL;
	struct download_status download = { 0 };

	pthread_mutex_lock(&namer->lock);

	size_t others = namer->active_count - 1;

	TAILQ_FOREACH(file, &namer->active, link)
		if (!shown || file->is_running)
			shown = file;
	if (shown) {
		bool downloading = shown->download && !shown->is_running;

		text_add(&line,
			 downloading ? "downloading the debug file of " : "reading names from ");
		text_add_printable(&line, basename(path_of(namer->profile, shown->question.file)));
		if (downloading)
			download = downloads_status(namer->setup.downloads, shown->download);
	}
	pthread_mutex_unlock(&namer->lock);
	if (download.total)
		text_format(&line, " (%.1f of %.1f MB)", download.received / 1e6,
			    download.total / 1e6);
	if (shown && others)
		text_format(&line, " and %zu more", others);
	if (shown)
		namer->progress(line.items);
}

static void give_up(struct profile *profile)
{
	for (frame_id id = 0; id < profile->frames.count; id++) {
		u32 kind = profile_frame(profile, id)->kind;

		if (kind == FRAME_USER || kind == FRAME_DATA)
			leave_unnamed(profile, id);
	}
	profile_warn(profile, "The search for names was interrupted, so some may be missing.");
}

void namer_finish(struct namer *namer, int interrupt_fd)
{
	struct pollfd ready[] = { { namer->news, POLLIN }, { interrupt_fd, POLLIN } };
	u64 next_progress = clock_now() + PROGRESS_INTERVAL;
	eventfd_t count;

	while (deliver(namer)) {
		if (ready[1].revents) {
			give_up(namer->profile);
			return;
		}
		if (clock_now() >= next_progress) {
			next_progress = clock_now() + PROGRESS_INTERVAL;
			if (namer->progress)
				tell_progress(namer);
		}
		poll(ready, COUNT_OF(ready), milliseconds_until(next_progress));
		eventfd_read(namer->news, &count);
	}
}
