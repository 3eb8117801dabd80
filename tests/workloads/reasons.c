/*
 * Waits once for each kind of thing, in a function named for it.
 *   reasons FOLDER     where a file on a disk can be made
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "workload.h"

#define FILE_SIZE (4 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

FRAME void *write_soon(void *fd)
{
	nap(20);
	write((long)fd, &(eventfd_t){ 1 }, sizeof(eventfd_t));
	return NULL;
}

static inline __attribute__((always_inline)) void read_from(const int ends[2])
{
	start_thread(write_soon, (void *)(long)ends[1]);
	read(ends[0], &(eventfd_t){ 0 }, sizeof(eventfd_t));
}

FRAME void *on_lock(void *unused)
{
	pthread_mutex_lock(&lock);
	return NULL;
}

FRAME void on_timer(void)
{
	nap(50);
}

FRAME void on_poll(void)
{
	poll(NULL, 0, 20);
}

FRAME void on_pipe(void)
{
	int ends[2];

	pipe(ends);
	read_from(ends);
}

FRAME void on_socket(void)
{
	int ends[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	read_from(ends);
}

FRAME void on_eventfd(void)
{
	int fd = eventfd(0, 0);

	read_from((int[]){ fd, fd });
}

FRAME void on_child(void)
{
	waitpid(-1, NULL, 0);
}

FRAME void on_disk(int file)
{
	fsync(file);
}

FRAME void on_page(const volatile char *memory)
{
	for (int at = 0; at < FILE_SIZE; at += 64 << 10)
		(void)memory[at];
}

int main(int argc, char **argv)
{
	static char contents[FILE_SIZE] = { 0 };
	int file = open(argc > 1 ? argv[1] : ".", O_TMPFILE | O_RDWR, 0600);

	pthread_mutex_lock(&lock);
	start_thread(on_lock, NULL);
	on_timer();
	pthread_mutex_unlock(&lock);
	on_poll();
	on_pipe();
	on_socket();
	on_eventfd();
	if (!fork())
		_exit(nap(30) < 0);
	on_child();
	write(file, contents, FILE_SIZE);
	on_disk(file);
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);

	void *memory = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, file, 0);

	madvise(memory, FILE_SIZE, MADV_RANDOM);
	on_page(memory);
	return 0;
}
