#include "process/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "base/file.h"

void maps_parse(char *text, mapping_reports *out)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *permissions = strchr(line, ' ');
		struct mapping_report report = { 0 };
		unsigned major, minor;
		int path_at = 0;

		if (!permissions || strnlen(permissions, 4) < 4 || permissions[3] != 'x' ||
		    sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &report.start, &report.end, &report.offset, &major, &minor,
			   &report.inode, &path_at) != 6)
			continue;
		report.device = makedev(major, minor);
		report.path = line + path_at;
		array_push(out, report);
	}
}

char *maps_read(u32 tid)
{
	auto_free char *path = xasprintf("/proc/%u/maps", tid);
	text_buffer text = { 0 };

	if (file_read(path, SIZE_MAX, &text) || !text.count)
		array_free(&text);
	return text.items;
}
