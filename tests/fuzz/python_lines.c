#include "runtimes/python_lines.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	for (u16 minor = 9; minor <= 11; minor++) {
		auto_array python_lines lines =
			python_lines_parse(minor, 1, cursor_over(data, size));

		for (size_t i = 1; i < lines.count; i++)
			if (lines.items[i].start < lines.items[i - 1].start)
				abort();
		python_line_at(&lines, 1, (int32_t)size);
	}
	return 0;
}
