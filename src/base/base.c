#include "base/base.h"

#include <stdarg.h>

static void *or_abort(void *memory)
{
	if (!memory) {
		fputs("bprof: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_abort(calloc(count ?: 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return or_abort(reallocarray(old, count ?: 1, size));
}

char *xstrdup(const char *text)
{
	return or_abort(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return or_abort(text);
}
