#include "agent/pusher.h"

#include <inttypes.h>

#include "agent/http.h"
#include "agent/pyroscope.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/identity.h"

#define FIRST_PAUSE (500 * MILLISECOND)
#define LONGEST_PAUSE (60 * SECOND)
#define LAST_CHANCE (3 * SECOND)
#define COMPLAINT_INTERVAL (60 * SECOND)

struct pusher {
	const struct agent_options *options;
	struct http *http;
	request_list queue; /* oldest first */
	size_t queued_size;
	byte_array current; /* being sent, or waiting to be sent again */
	bool is_sending;
	u64 pause, resume_at, complain_at;
	u64 sent, dropped;
	bool has_complained;
};

static byte_array take_oldest(struct pusher *pusher)
{
	byte_array oldest = pusher->queue.items[0];

	memmove(pusher->queue.items, pusher->queue.items + 1,
		--pusher->queue.count * sizeof(oldest));
	pusher->queued_size -= oldest.capacity;
	return oldest;
}

static void complain(struct pusher *pusher, const char *trouble)
{
	if (clock_now() < pusher->complain_at)
		return;
	pusher->complain_at = clock_now() + COMPLAINT_INTERVAL;
	pusher->has_complained = true;
	pusher->options->say("cannot push: %s; %zu waiting, %" PRIu64 " dropped so far", trouble,
			     pusher->queue.count + !!pusher->current.count, pusher->dropped);
}

static void take_window(struct pusher *pusher, int fd)
{
	auto_free char *path = file_descriptor_path(fd);
	size_t before = pusher->queue.count;
	struct error error;

	if (pyroscope_encode(path, pusher->options, &pusher->queue, &error)) {
		pusher->dropped++;
		complain(pusher, error.message);
	}
	for (size_t i = before; i < pusher->queue.count; i++)
		pusher->queued_size += pusher->queue.items[i].capacity;
	while (pusher->queued_size > pusher->options->push.queue_size && before--) {
		free(take_oldest(pusher).items);
		pusher->dropped++;
		complain(pusher, "the queue is full");
	}
}

static void take_answer(struct pusher *pusher, enum http_outcome outcome, const char *trouble)
{
	pusher->is_sending = false;
	if (outcome == HTTP_FAILED) {
		pusher->pause = CLAMP(2 * pusher->pause, FIRST_PAUSE, LONGEST_PAUSE);
		/* At random, so that a fleet does not come back all at once. */
		pusher->resume_at = clock_now() + pusher->pause / 2 +
				    pusher->pause / 2000 * arc4random_uniform(1000);
		return complain(pusher, trouble);
	}
	array_free(&pusher->current);
	pusher->pause = 0;
	if (outcome == HTTP_REFUSED) {
		pusher->dropped++;
		return complain(pusher, trouble);
	}
	pusher->sent++;
	if (pusher->has_complained)
		pusher->options->say("pushing again; %" PRIu64 " dropped so far", pusher->dropped);
	pusher->has_complained = false;
}

static bool has_work(const struct pusher *pusher)
{
	return pusher->current.count || pusher->queue.count;
}

/* Returns whether `wake_fd` is readable. */
static bool work(struct pusher *pusher, int wake_fd, u64 deadline)
{
	enum http_outcome outcome;
	struct error trouble;

	if (!pusher->is_sending && has_work(pusher) && clock_now() >= pusher->resume_at) {
		if (!pusher->current.count)
			pusher->current = take_oldest(pusher);
		http_post(pusher->http, &pusher->current);
		pusher->is_sending = true;
	}
	if (!pusher->is_sending && has_work(pusher))
		deadline = MIN(deadline, pusher->resume_at);

	bool woken = http_wait(pusher->http, wake_fd, deadline, &outcome, &trouble);

	if (outcome != HTTP_PENDING)
		take_answer(pusher, outcome, trouble.message);
	return woken;
}

static void serve(struct pusher *pusher, int channel)
{
	for (struct note note;;) {
		auto_close int fd = -1;

		if (!work(pusher, channel, NEVER))
			continue;
		if (note_receive(channel, &note, &fd, &(struct error){ 0 }))
			break;
		take_window(pusher, fd);
	}
	pusher->pause = pusher->resume_at = 0;
	for (u64 end = clock_now() + LAST_CHANCE; has_work(pusher) && clock_now() < end;)
		work(pusher, -1, end);
	pusher->dropped += pusher->queue.count + !!pusher->current.count;
	if (pusher->sent || pusher->dropped)
		pusher->options->say("pushed %" PRIu64 " and dropped %" PRIu64, pusher->sent,
				     pusher->dropped);
}

int pusher_main(int channel, const void *options, struct error *error)
{
	struct pusher pusher = { options };
	int status = http_create(pusher.options, PYROSCOPE_PATH, &pusher.http, error);

	if (!status && process_become_nobody())
		status = fail(error, errno, "cannot give up root in order to push: %m");
	if (!status && !note_send(channel, (struct note){ NOTE_READY }, -1))
		serve(&pusher, channel);
	http_destroy(pusher.http);
	array_free(&pusher.current);
	request_list_free(&pusher.queue);
	return status;
}
