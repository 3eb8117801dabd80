#include "binary/go_table.h"

#include "binary/sample.h"

static void expect_runtime_agrees(const char *path, const char *unstripped)
{
	struct binary *binary = open_path(path);
	u64 origin = address_of(unstripped, "main.main");
	size_t checked = 0, inlined = 0;
	struct go_table table;

	cr_assert(go_table_init(&table, binary), "%s", path);
	for (char *text = shell_ok("%s 2>&1", path), *line; (line = next_line(&text));) {
		struct go_location found[32];
		struct go_function function;
		char expected[1024];
		u64 distance = strtoull(line, NULL, 10);

		cr_assert(go_table_find(&table, origin - distance, &function));

		size_t count = go_table_locate(&table, &function, origin - distance, found, 32);

		snprintf(expected, sizeof(expected), "%lu %u %s %s", distance, found[0].line,
			 found[0].file, found[0].function);
		if (strcmp(line, expected) != 0 || found[count - 1].function != function.name)
			cr_assert_fail("%s: %s, not %s", path, expected, line);
		checked++;
		inlined += count > 1;
	}
	cr_assert(checked > 2000 && inlined > 200, "%s: %zu, %zu", path, checked, inlined);
	binary_close(binary);
}

Test(go_table, agrees_with_the_go_runtime_however_it_is_linked)
{
	expect_runtime_agrees(SAMPLES "/go-stripped", SAMPLES "/go");
	expect_runtime_agrees(SAMPLES "/go-pie", SAMPLES "/go-pie");
	expect_runtime_agrees(SAMPLES "/go-lld", SAMPLES "/go-lld");
}

Test(go_table, a_c_program_has_none)
{
	struct binary *binary = open_path(SAMPLES "/bfd-static");
	struct go_table table;

	cr_assert(!go_table_init(&table, binary));
	binary_close(binary);
}
