#include <criterion/criterion.h>

#include "support/random.h"
#include "support/shell.h"
#include "symbols/kallsyms.h"

#define KERNEL 0xffffffff81000000
#define MODULES 0xffffffffc0000000

static struct kallsyms *load(const char *path)
{
	struct kallsyms *kallsyms;
	struct error error;

	cr_assert_eq(kallsyms_load(path, &kallsyms, &error), 0, "%s", error.message);
	return kallsyms;
}

static struct kallsyms *load_through(const char *filter)
{
	auto_free char *path = xasprintf("%s/copy", scratch_folder());

	shell_ok("(%s) < %s/tests/symbols/kallsyms.txt > copy", filter, SOURCE_DIR);
	return load(path);
}

static const char *name_at(const struct kallsyms *kallsyms, u64 address)
{
	static char name[256];
	struct kernel_symbol symbol;

	if (!kallsyms_find(kallsyms, address, &symbol))
		return "";
	snprintf(name, sizeof(name), "%s%s%s", symbol.name, symbol.module ? " " : "",
		 symbol.module ?: "");
	return name;
}

static void expect_names(const char *filter)
{
	static const struct {
		u64 address;
		const char *name;
	} expected[] = {
		{ KERNEL - 1, "" },
		{ KERNEL, "startup_64" },
		{ KERNEL + 0x105, "schedule" }, /* padding */
		{ KERNEL + 0x1ff, "schedule" },
		{ KERNEL + 0x200, "memcpy" },
		{ KERNEL + 0x300, "__x64_sys_getpid" },
		{ KERNEL + 0x4f0, "vfs_read" },
		{ KERNEL + 0x500, "" },
		{ KERNEL + 0x2008, "" }, /* data */
		{ MODULES + 0x17ff, "ext4_read ext4" },
		{ MODULES + 0x1900, "ext4_write ext4" },
		{ MODULES + 0x3000, "" },
		{ MODULES + 0x8010, "xfs_read xfs" },
		{ MODULES + 0x9010, "" },
		{ MODULES + 0x20030, "bpf_prog_6deef7357e7b4530_filter bpf" },
		{ MODULES + 0x900000, "" },
	};
	struct kallsyms *kallsyms = load_through(filter);

	cr_expect_not(kallsyms_hidden(kallsyms));
	for (size_t i = 0; i < COUNT_OF(expected); i++)
		cr_expect_str_eq(name_at(kallsyms, expected[i].address), expected[i].name,
				 "%s: %zu", filter, i);
	kallsyms_destroy(kallsyms);
}

Test(kallsyms, a_symbol_names_only_what_can_be_its_own)
{
	expect_names("cat");
}

Test(kallsyms, a_file_reads_the_same_however_it_was_saved)
{
	expect_names("sed 's/$/\\r/'");
	expect_names("printf '\\357\\273\\277'; grep -v text$; echo ffffffff81000500 T _etext");
	expect_names("sed 's/^[^ ]*/\\U&/; s/$/ \\n/'");
	expect_names("tac | head -c -1");
}

Test(kallsyms, hidden_addresses_name_nothing)
{
	struct kallsyms *kallsyms = load_through("sed 's/^[^ ]*/0000000000000000/'");

	cr_expect(kallsyms_hidden(kallsyms));
	cr_expect_str_empty(name_at(kallsyms, 0));
	cr_expect_str_empty(name_at(kallsyms, KERNEL));
	kallsyms_destroy(kallsyms);
}

Test(kallsyms, a_wrong_file_is_refused_by_name)
{
	const char *paths[] = { "/nowhere", "/dev/null", "/", SOURCE_DIR "/LICENSE" };
	struct kallsyms *kallsyms;
	struct error error;

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		cr_expect_lt(kallsyms_load(paths[i], &kallsyms, &error), 0, "%s", paths[i]);
		cr_expect(strstr(error.message, paths[i]));
	}
}

Test(kallsyms, the_running_kernel_is_read)
{
	struct kallsyms *kallsyms = load("/proc/kallsyms");
	u64 start = strtoull(shell_ok("grep ' T schedule$' /proc/kallsyms"), NULL, 16);

	cr_expect_str_eq(name_at(kallsyms, start + 4), "schedule");
	kallsyms_destroy(kallsyms);
}

Test(kallsyms, programs_come_and_go_as_in_a_plain_model)
{
	struct kallsyms *kallsyms = load_through("cat");
	u64 base = MODULES + 0x800000, seed = 7;
	int owner[256] = { 0 };

	for (int program = 1; program < 2000; program++) {
		u64 start = random_below(&seed, 230), size = random_below(&seed, 20);
		char name[32];

		for (u64 at = start; at < start + MAX(size, 1); at++)
			for (int old = owner[at], i = 0; old && i < 256; i++)
				owner[i] *= owner[i] != old;
		for (u64 at = start; at < start + size; at++)
			owner[at] = program;
		snprintf(name, sizeof(name), "%d", program);
		if (size)
			kallsyms_add_program(kallsyms, base + start, size, name);
		else
			kallsyms_remove_program(kallsyms, base + start);
		start = random_below(&seed, 256);
		cr_assert_eq(atoi(name_at(kallsyms, base + start)), owner[start]);
	}
	kallsyms_destroy(kallsyms);
}
