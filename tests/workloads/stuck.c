/*
 * Sleeps on a stack whose pages are then taken away, with nobody to supply them again. Whoever
 * reads that stack waits for ever, as for a page of a hung file server.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "workload.h"

#define STACK_SIZE (1 << 20)

FRAME void *sleeper(void *unused)
{
	prctl(PR_SET_NAME, "sleeper");
	for (;;)
		pause();
}

int main(void)
{
	void *stack =
		mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (unsigned long)stack, STACK_SIZE },
					 UFFDIO_REGISTER_MODE_MISSING };
	int faults = syscall(SYS_userfaultfd, 0);
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, STACK_SIZE);
	pthread_create(&thread, &attributes, sleeper, NULL);
	nap(100);
	if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) ||
	    ioctl(faults, UFFDIO_REGISTER, &range) || madvise(stack, STACK_SIZE, MADV_DONTNEED))
		return perror("userfaultfd"), 1;
	say_ready();
	return pause();
}
