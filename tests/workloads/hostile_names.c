/* Runs and sleeps under process, thread and function names that are meant to break outputs. */
#include <sys/prctl.h>

#include "workload.h"

FRAME double hostile(void) __asm__("\"=evil;</script> 7\"");

FRAME double hostile(void)
{
	usleep(20000);
	return spin(50);
}

static void *named(void *name)
{
	prctl(PR_SET_NAME, name);
	hostile();
	return NULL;
}

int main(void)
{
	// NOLINTNEXTLINE(misc-misleading-bidirectional): that is the point
	static char *const names[] = { "a;b\nc 1", "\033[2J\033]0;x\a", "\xff\xe2\x80\xae\xe6\xbc",
				       "" };
	pthread_t threads[4];

	prctl(PR_SET_NAME, "p;\n\033[1m\"\xc3");
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, named, names[i]);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}
