#include "symbols/lane.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/clock.h"
#include "symbols/name_worker.h"
#include "symbols/user_files.h"

#define OPEN_TIMEOUT (5 * SECOND)

void lane_init(struct lane *lane, const struct lane_setup *setup)
{
	*lane = (struct lane){ setup, PTHREAD_MUTEX_INITIALIZER, WORKER_STOPPED };
}

void lane_deinit(struct lane *lane)
{
	worker_stop(&lane->worker);
}

void lane_cancel(struct lane *lane)
{
	pthread_mutex_lock(&lane->lock);
	lane->cancelled = true;
	if (lane->worker.channel >= 0)
		shutdown(lane->worker.channel, SHUT_RDWR);
	pthread_mutex_unlock(&lane->lock);
}

int lane_prepare(struct lane *lane)
{
	int status = 0;

	pthread_mutex_lock(&lane->lock);
	if (lane->cancelled)
		status = -ECANCELED;
	else if (lane->worker.channel < 0)
		status = worker_start(lane->setup->nursery, name_worker_run, &lane->worker);
	pthread_mutex_unlock(&lane->lock);
	return status;
}

static void stop_worker(struct lane *lane)
{
	pthread_mutex_lock(&lane->lock);
	worker_stop(&lane->worker);
	pthread_mutex_unlock(&lane->lock);
}

static u32 sources_for(const struct lane_setup *setup, const struct open_binary *binary)
{
	u32 sources = (setup->symfs >= 0) << SOURCE_SYMFS |
		      (binary->root >= 0) << SOURCE_PROCESS_ROOT | 1 << SOURCE_OUR_ROOT |
		      (setup->downloads != NULL) << SOURCE_SERVER | 1 << SOURCE_BINARY;

	return sources & ~binary->hung_sources;
}

static int open_wanted(const struct lane_setup *setup, struct job *job, enum source source,
		       const char *name)
{
	struct open_binary *binary = job->binary;
	u64 deadline = clock_now() + OPEN_TIMEOUT;

	if (!(sources_for(setup, binary) & 1 << source))
		return -ENOENT;
	switch (source) {
	case SOURCE_SYMFS:
		return open_elf_as(our_identity(), setup->symfs, name, deadline);
	case SOURCE_PROCESS_ROOT:
		return open_elf_as(binary->user, binary->root, name, deadline);
	case SOURCE_OUR_ROOT:
		return open_elf_as(open_binary_user_here(binary, setup->our_root, deadline),
				   setup->our_root, name, deadline);
	case SOURCE_SERVER:
		if (!is_build_id(name))
			return -EINVAL;
		return downloads_open(setup->downloads, name, deadline, &job->download);
	default:
		return fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
	}
}

static int send_question(struct lane *lane, struct job *job, u64 deadline)
{
	const struct open_binary *binary = job->binary;
	auto_array byte_array message = { 0 };

	job->question.sources = sources_for(lane->setup, binary);
	job->question.needs_code = binary->needs_code;
	job->question.frame_count = job->frames.count;
	array_append(&message, &job->question, sizeof(job->question));
	array_for_each(asked, &job->frames)
		array_append(&message, &asked->frame, sizeof(asked->frame));
	array_append(&message, binary->path, strlen(binary->path) + 1);
	array_append(&message, binary->build_id, strlen(binary->build_id) + 1);
	return channel_send(lane->worker.channel, message.items, message.count, -1, deadline);
}

static int converse(struct lane *lane, struct job *job)
{
	u64 deadline = clock_now() + lane->setup->patience;
	int channel = lane->worker.channel, status = send_question(lane, job, deadline);

	while (!status && !(status = channel_receive(channel, &job->answer, NULL, deadline))) {
		struct cursor message = cursor_over(job->answer.items, job->answer.count);
		struct cursor wanted = message;
		u8 source = cursor_get(&wanted, u8);
		const char *name = cursor_string(&wanted);

		if (source >= SOURCE_COUNT || wanted.failed)
			return answer_read(message, &job->frames, NULL) ? 0 : -EPROTO;
		if (clock_now() > deadline)
			return -ETIMEDOUT;

		auto_close int fd = open_wanted(lane->setup, job, source, name);

		if (fd == -ETIMEDOUT)
			job->binary->hung_sources |= 1 << source;
		status = channel_send(channel, NULL, 0, MAX(fd, -1), deadline);
	}
	return status;
}

static bool file_is_intact(struct job *job)
{
	job->file_changed = file_has_changed(job->binary->fd, job->binary->stamp);
	return !job->file_changed;
}

void lane_run(struct lane *lane, struct job *job)
{
	/* An older worker's death may be another file's doing. */
	bool is_fresh = lane->worker.channel < 0;

	while (job->question.effort < EFFORT_NONE && file_is_intact(job) && !lane_prepare(lane)) {
		int status = converse(lane, job);

		if (!status) {
			if (file_is_intact(job))
				return;
			break;
		}
		if (status == -ETIMEDOUT || is_fresh) {
			job->question.effort++;
			job->question.version++;
		}
		stop_worker(lane);
		is_fresh = true;
	}
	job->answer.count = 0;
}
