#include "runtimes/python_lines.h"

#include <criterion/criterion.h>

#include "support/shell.h"

/* A line for each code object: its first line, its table in hex, and the line of each code unit. */
#define PRINT_TABLES                                                                    \
	"import argparse, types\n"                                                      \
	"def show(code):\n"                                                             \
	"    lines = [line or 0 for line, *_ in code.co_positions()]\n"                 \
	"    print(code.co_firstlineno, code.co_linetable.hex(), *lines)\n"             \
	"    [show(each) for each in code.co_consts if type(each) is types.CodeType]\n" \
	"show(compile(open(argparse.__file__).read(), \"\", \"exec\"))"

Test(python_lines, agree_with_the_interpreter_on_a_large_module)
{
	size_t checked = 0;

	for (char *rest = shell_ok("/usr/bin/python3 -c '%s'", PRINT_TABLES), *row;
	     *(row = strsep(&rest, "\n"));) {
		u32 first = strtoul(strsep(&row, " "), NULL, 10);
		auto_array byte_array table = { 0 };

		for (char *hex = strsep(&row, " "); *hex; hex += 2)
			array_push(&table, strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16));

		auto_array python_lines lines =
			python_lines_parse(11, first, cursor_over(table.items, table.count));

		for (int position = 0; row; position += 2, checked++)
			cr_assert(python_line_at(&lines, first, position) ==
				  strtoul(strsep(&row, " "), NULL, 10));
	}
	cr_assert(checked > 10000);
}

Test(python_lines, a_frame_that_has_not_begun_is_on_the_first_line)
{
	auto_array python_lines lines =
		python_lines_parse(10, 7, cursor_over("\4\1\2\x80\2\xff", 6));

	cr_assert(python_line_at(&lines, 7, -2) == 7 && python_line_at(&lines, 7, 2) == 8);
	cr_assert(python_line_at(&lines, 7, 4) == 0 && python_line_at(&lines, 7, 6) == 7);
}
