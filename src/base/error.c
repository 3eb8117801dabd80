#include "base/error.h"

#include <stdarg.h>

void error_set(struct error *error, const char *format, ...)
{
	struct error built; /* the old message may be one of the arguments */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(built.message, sizeof(built.message), format, arguments);
	va_end(arguments);
	*error = built;
}
