#include "base/late_library.h"

#include <sys/auxv.h>

bool program_is_static(void)
{
	return !getauxval(AT_BASE);
}

int late_library_load(const char *soname, const char *package, const char *purpose, void **out,
		      struct error *error)
{
	*out = dlopen(soname, RTLD_LAZY | RTLD_NODELETE);
	if (*out)
		return 0;
	if (program_is_static())
		return fail(error, ELIBACC,
			    "%s needs %s, which the static build leaves out; use the usual build",
			    purpose, soname);
	return fail(error, ELIBACC, "%s needs %s; install it (on Debian, the package %s)", purpose,
		    soname, package);
}
