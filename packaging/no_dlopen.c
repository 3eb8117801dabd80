/* For the static build, where a library that was loaded would bring a second C library with it. */
#include <stddef.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses the name
void *__wrap_dlopen(const char *name, int flags);

void *__wrap_dlopen(const char *name, int flags)
{
	return NULL;
}
// NOLINTEND(bugprone-reserved-identifier)
