#include "binary/plt.h"

#include "binary/sample.h"
#include "binary/symbol_table.h"

/* In a static program, only a function with several forms is called through a stub. */
Test(plt, every_linkers_stubs_lead_to_what_the_source_calls)
{
	static const char *const paths[] = { LINKED_SAMPLES };

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct binary *binary = open_path(paths[i]);
		struct symbol_table symbols;
		char called[256] = "";
		struct plt plt;

		symbol_table_init(&symbols, binary, NULL);
		plt_init(&plt, binary);
		plt_find_targets(&plt, binary);
		for (char *text = shell_ok("llvm-objdump -d --no-show-raw-insn "
					   "--disassemble-symbols=fill %s | "
					   "awk '$2 == \"callq\" || $2 == \"bl\" { print $3 }'",
					   paths[i]),
			  *line;
		     (line = next_line(&text));) {
			const struct plt_stub *stub = plt_find(&plt, strtoull(line, NULL, 16));

			if (!stub)
				continue;
			cr_assert(stub->range.start == strtoull(line, NULL, 16), "%s", paths[i]);
			strcat(called,
			       stub->name ?: symbol_table_find(&symbols, stub->ifunc)->name);
			strcat(called, " ");
		}
		cr_expect_str_eq(called,
				 strstr(paths[i], "static") ? "strlen " : "strlen puts atoi ",
				 "%s: %s", paths[i], called);
		plt_deinit(&plt);
		symbol_table_deinit(&symbols);
		binary_close(binary);
	}
}

Test(plt, stubs_cover_their_sections)
{
	static const char *const paths[] = { LINKED_SAMPLES, "/usr/bin/python3", "/usr/bin/gdb" };

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct binary *binary = open_path(paths[i]);
		u64 expected = 0, covered = 0;
		struct plt plt;

		for (char *text = shell_ok("llvm-size -A %s | awk '/^\\.i?plt/ { print $2 }'",
					   paths[i]),
			  *line;
		     (line = next_line(&text));)
			expected += atoi(line);
		plt_init(&plt, binary);
		plt_find_targets(&plt, binary);
		array_for_each(stub, &plt.stubs)
			if (stub->is_header || stub->name || stub->ifunc)
				covered += stub->range.end - stub->range.start;
		cr_expect(expected && covered == expected, "%s: %lu of %lu", paths[i], covered,
			  expected);
		plt_deinit(&plt);
		binary_close(binary);
	}
}
