#include "base/late_library.h"

#include <capstone/capstone.h>
#include <elfutils/debuginfod.h>
#include <sys/auxv.h>

#define TEXT_OF(macro) __STRING(macro)

static const struct {
	const char *soname, *package, *purpose;
} libraries[LATE_LIBRARY_COUNT] = {
	{ "libcurl.so.4", "libcurl4", "agent --push" },
	{ DEBUGINFOD_SONAME, "libdebuginfod1", "debug file servers" },
	{ "libcapstone.so." TEXT_OF(CS_API_MAJOR), "libcapstone" TEXT_OF(CS_API_MAJOR),
	  "reading machine code" },
};

const char *late_library_purpose(enum late_library which)
{
	return libraries[which].purpose;
}

void *late_library(enum late_library which)
{
	return dlopen(libraries[which].soname, RTLD_LAZY | RTLD_NODELETE);
}

int late_library_load(enum late_library which, void **out, struct error *error)
{
	const char *soname = libraries[which].soname;
	bool has_loader = getauxval(AT_BASE);

	*out = late_library(which);
	if (*out)
		return 0;
	if (!has_loader)
		return fail(error, ELIBACC, "the static build leaves out %s; use the usual build",
			    soname);
	return fail(error, ELIBACC, "cannot load %s; install it (on Debian, `apt install %s`)",
		    soname, libraries[which].package);
}
