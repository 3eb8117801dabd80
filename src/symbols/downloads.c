#include "symbols/downloads.h"

#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/late_library.h"
#include "base/signals.h"
#include "symbols/user_files.h"

#define THREADS 4
#define MAX_WAITING 256
#define SLOW_FAILURE (5 * SECOND)
#define PAUSE_AFTER_FAILURE (60 * SECOND)

struct download {
	struct download_status status;
	char *path;
};

struct downloads {
	int ended;
	struct identity cache_owner;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	ARRAY(pthread_t) threads;
	struct intern build_ids;
	struct column by_id;
	ARRAY(download_id) queue;
	bool stopping;
	/* A server that is down would cost each file the whole of a timeout. */
	u64 paused_until;
	int last_error;
};

/* One thread's use of libdebuginfod, which brings some 30 libraries and so is loaded late. */
struct client {
	struct downloads *downloads;
	struct download *current;
	debuginfod_client *handle;
	__typeof__(debuginfod_find_debuginfo) *find;
	__typeof__(debuginfod_end) *end;
};

static struct download *download_at(struct downloads *downloads, download_id id)
{
	return column_at(&downloads->by_id, id, struct download);
}

/* Returns nonzero to give up. */
static int on_progress(debuginfod_client *handle, long received, long total)
{
	void *library = late_library(LATE_DEBUGINFOD);
	struct client *client = library_function(library, debuginfod_get_user_data)(handle);

	pthread_mutex_lock(&client->downloads->lock);

	bool stopping = client->downloads->stopping;

	/* Until the size is known, `received` merely counts calls. */
	client->current->status.received = total > 0 ? received : 0;
	client->current->status.total = MAX(total, 0);
	pthread_mutex_unlock(&client->downloads->lock);
	return stopping;
}

static void client_init(struct client *client)
{
	void *library = late_library(LATE_DEBUGINFOD);

	if (!library || thread_become(client->downloads->cache_owner))
		return;
	client->find = library_function(library, debuginfod_find_debuginfo);
	client->end = library_function(library, debuginfod_end);
	client->handle = library_function(library, debuginfod_begin)();
	if (!client->handle)
		return;
	library_function(library, debuginfod_set_user_data)(client->handle, client);
	library_function(library, debuginfod_set_progressfn)(client->handle, on_progress);
}

/* Called with the lock, which it lets go of meanwhile. Returns 0 or an errno. */
static int fetch(struct client *client, download_id id)
{
	struct downloads *downloads = client->downloads;
	const u8 *build_id = intern_get(&downloads->build_ids, id).bytes;
	u64 start = clock_now();
	char *path = NULL;

	if (start < downloads->paused_until)
		return downloads->last_error;
	pthread_mutex_unlock(&downloads->lock);

	auto_close int fd =
		client->handle ? client->find(client->handle, build_id, 0, &path) : -ELIBACC;

	pthread_mutex_lock(&downloads->lock);
	client->current->path = path;
	if (fd < 0 && fd != -ENOENT && clock_now() - start > SLOW_FAILURE) {
		downloads->paused_until = clock_now() + PAUSE_AFTER_FAILURE;
		downloads->last_error = -fd;
	}
	return fd < 0 ? -fd : 0;
}

static void *run_client(void *opaque)
{
	struct downloads *downloads = opaque;
	struct client client = { downloads };

	client_init(&client);
	pthread_mutex_lock(&downloads->lock);
	while (!downloads->stopping) {
		if (!downloads->queue.count) {
			pthread_cond_wait(&downloads->wake, &downloads->lock);
			continue;
		}

		download_id id = downloads->queue.items[0];

		memmove(downloads->queue.items, downloads->queue.items + 1,
			--downloads->queue.count * sizeof(id));
		client.current = download_at(downloads, id);

		struct download_status status = { DOWNLOAD_DONE, fetch(&client, id) };

		if (status.error)
			status.state =
				status.error == ENOENT ? DOWNLOAD_NOT_FOUND : DOWNLOAD_FAILED;
		client.current->status = status;
		eventfd_write(downloads->ended, 1);
	}
	pthread_mutex_unlock(&downloads->lock);
	if (client.handle)
		client.end(client.handle);
	return NULL;
}

/* Under sudo -E the cache is in a user's folder, where root must not write or follow links. */
static struct identity cache_owner(void)
{
	const char *cache = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR) ?: getenv("XDG_CACHE_HOME");
	auto_free char *path = xstrdup(cache ?: getenv("HOME") ?: "/");
	struct stat status;

	for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
		*end = '\0';
		if (!lstat(path, &status) && status.st_uid)
			return (struct identity){ status.st_uid, status.st_gid };
	}
	return our_identity();
}

struct downloads *downloads_create(int ended)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";

	if (!urls[strspn(urls, " ")])
		return NULL;

	struct downloads *downloads = xcalloc(1, sizeof(*downloads));

	*downloads = (struct downloads){ ended, cache_owner(), PTHREAD_MUTEX_INITIALIZER,
					 PTHREAD_COND_INITIALIZER };
	intern_add(&downloads->build_ids, "", 0);
	return downloads;
}

void downloads_destroy(struct downloads *downloads)
{
	if (!downloads)
		return;
	pthread_mutex_lock(&downloads->lock);
	downloads->stopping = true;
	pthread_cond_broadcast(&downloads->wake);
	pthread_mutex_unlock(&downloads->lock);
	array_for_each(thread, &downloads->threads)
		pthread_join(*thread, NULL);
	for (download_id id = 1; id < downloads->build_ids.count; id++)
		free(download_at(downloads, id)->path);
	column_free(&downloads->by_id);
	intern_free(&downloads->build_ids);
	array_free(&downloads->queue);
	array_free(&downloads->threads);
	free(downloads);
}

static void enqueue(struct downloads *downloads, download_id id)
{
	struct download_status *status = &download_at(downloads, id)->status;
	pthread_t thread;

	if (downloads->threads.count < THREADS &&
	    !thread_start(&thread, "bprof-download", run_client, downloads))
		array_push(&downloads->threads, thread);
	if (!downloads->threads.count || downloads->queue.count >= MAX_WAITING) {
		*status = (struct download_status){ DOWNLOAD_FAILED, EAGAIN };
		return;
	}
	*status = (struct download_status){ DOWNLOAD_WAITING };
	array_push(&downloads->queue, id);
	pthread_cond_signal(&downloads->wake);
}

int downloads_open(struct downloads *downloads, const char *build_id, u64 deadline,
		   download_id *started)
{
	pthread_mutex_lock(&downloads->lock);

	u32 known = downloads->build_ids.count;
	download_id id = intern_add(&downloads->build_ids, build_id, strlen(build_id));

	if (id == known || download_at(downloads, id)->status.state == DOWNLOAD_FAILED)
		enqueue(downloads, id);

	struct download download = *download_at(downloads, id);

	pthread_mutex_unlock(&downloads->lock);
	if (download.status.state == DOWNLOAD_WAITING || download.status.state == DOWNLOAD_FAILED)
		*started = id;
	if (download.status.state != DOWNLOAD_DONE)
		return -ENOENT;

	auto_close int root = open("/", O_PATH | O_CLOEXEC);
	auto_free char *path = realpath(download.path, NULL);

	return path ? open_elf_as(downloads->cache_owner, root, path, deadline) : -ENOENT;
}

struct download_status downloads_status(struct downloads *downloads, download_id id)
{
	pthread_mutex_lock(&downloads->lock);

	struct download_status status = download_at(downloads, id)->status;

	pthread_mutex_unlock(&downloads->lock);
	return status;
}
