#include "process/remote.h"

#include <sys/uio.h>

struct read_job {
	u32 tid;
	u64 address;
	size_t size;
	u8 bytes[];
};

static void run_read(void *argument)
{
	struct read_job *job = argument;
	struct iovec to = { job->bytes, job->size }, from = { (void *)job->address, job->size };
	ssize_t size = process_vm_readv(job->tid, &to, 1, &from, 1, 0);

	job->size = MAX(size, 0);
}

size_t remote_read(struct errands *errands, struct code_user *user, u32 tid, u64 address, void *out,
		   size_t size)
{
	if (user->stuck)
		return 0;

	struct read_job *job = xreallocarray(NULL, 1, sizeof(*job) + size);

	*job = (struct read_job){ tid, address, size };
	if (!errand_run(errands, run_read, free, job)) {
		user->stuck = true;
		return 0;
	}
	size = job->size;
	memcpy(out, job->bytes, size);
	free(job);
	return size;
}
