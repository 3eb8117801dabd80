#include "report/figures.h"

#include <stdarg.h>

static printf_like(1) struct figure formatted(const char *format, ...)
{
	struct figure figure;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(figure.text, sizeof(figure.text), format, arguments);
	va_end(arguments);
	return figure;
}

struct figure figure_time(u64 nanoseconds)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	double value = nanoseconds;
	unsigned unit = 0;

	for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
		value /= 1000;
	if (value >= 99999.5)
		return formatted("%.0f h", value / 3600);
	return formatted("%.*f %s", unit && value < 99.95 ? 1 + (value < 9.995) : 0, value,
			 units[unit]);
}

struct figure figure_share(u64 part, u64 whole)
{
	if (!part || !whole)
		return formatted("-");

	double percent = 100.0 * part / whole;

	if (percent < 0.05)
		return formatted("<0.1%%");
	if (percent >= 99.5 && part < whole)
		return percent < 99.95 ? formatted("%.1f%%", percent) : formatted("100%%");
	return formatted("%.*f%%", percent < 9.95, percent);
}

struct figure figure_count(double count)
{
	if (count < 9999.5)
		return formatted("%.0f", count);
	if (count < 999500)
		return formatted("%.0fk", count / 1e3);
	return formatted("%.*fM", count < 9.95e6, count / 1e6);
}

struct figure figure_estimate(struct figure figure, bool estimated)
{
	return estimated ? formatted("~%s", figure.text) : figure;
}
