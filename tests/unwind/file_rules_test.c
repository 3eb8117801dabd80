#include <signal.h>

#include "unwind/instructions.h"
#include "unwind/rule_reader.h"

#define LIBRARY(name) shell_ok("gcc -print-file-name=" name " | tr -d '\\n'")

/* Prints the address, CFA, return address and frame pointer of each row that readelf works out. */
#define READELF_ROWS                                                                         \
	"readelf -wN --debug-dump=frames-interp %s | sed -E 's/ \\([a-z0-9]+\\)//g' | awk '" \
	"/ CIE / { end = \"\" } / FDE / { split($NF, pc, /\\.\\./); end = pc[2] \"\" } "     \
	"$1 == \"LOC\" { ra = fp = 0; for (i = 3; i <= NF; i++) { "                          \
	"if ($i == \"ra\") ra = i; if ($i == \"rbp\" || $i == \"x29\") fp = i } } "          \
	"length($1) == 16 && $1 \"\" < end { print $1, $2, ra ? $ra : \"u\", fp ? $fp : \"u\" }'"

static bool is_place(struct place place, const char *expected)
{
	if (expected[0] == 'c')
		return place.kind == PLACE_AT_CFA && place.offset == atoi(expected + 1);
	if (expected[0] == 'r')
		return place.kind == PLACE_IN_REGISTER && place.offset == atoi(expected + 1);
	return place.kind != PLACE_AT_CFA;
}

static bool is_cfa(const struct machine *machine, struct rule rule, const char *expected)
{
	static const char *const x86[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp" };
	char text[32];

	if (is_x86(machine) && rule.cfa_register < COUNT_OF(x86))
		sprintf(text, "%s%+d", x86[rule.cfa_register], rule.cfa_offset);
	else if (rule.cfa_register == machine->sp)
		sprintf(text, "sp%+d", rule.cfa_offset);
	else
		sprintf(text, "%c%d%+d", "xr"[is_x86(machine)], rule.cfa_register, rule.cfa_offset);
	return !rule.flags && !strcmp(text, expected);
}

static bool is_in_plt(const struct binary *binary, u64 address)
{
	struct section plt = binary_section(binary, ".plt");

	return range_has(section_range(&plt), address);
}

/* A few rows are meant to differ: those of longjmp and setcontext, and the idioms. */
static void expect_readelf_agrees(const char *path, bool has_places, double share_that_may_differ)
{
	struct rule_reader *reader = reader_open(path);
	const struct machine *machine = machine_of(reader->binary);
	size_t rows = 0, different = 0;

	for (char *text = shell_ok(READELF_ROWS, path), *line; (line = next_line(&text));) {
		char cfa[32], return_address[32], fp[32];
		u64 address;

		sscanf(line, "%lx %31s %31s %31s", &address, cfa, return_address, fp);

		struct rule rule = rule_at(reader, address);

		if (rule.kind == RULE_ROOT || (!strcmp(cfa, "exp") && rule.kind > RULE_CFA) ||
		    (machine->call_pushes && rule.cfa_offset > 8 && !rule.fp.kind &&
		     is_in_plt(reader->binary, address)))
			continue;
		rows++;
		if (!strcmp(cfa, "exp"))
			different += !(rule.flags & RULE_INDIRECT);
		else
			different +=
				!is_cfa(machine, rule, cfa) ||
				(has_places && !(is_place(rule.return_address, return_address) &&
						 is_place(rule.fp, fp)));
	}
	cr_expect(rows >= 4 && different <= rows * share_that_may_differ, "%s: %zu of %zu differ",
		  path, different, rows);
	reader_close(reader);
}

Test(file_rules, agree_with_readelf_for_every_linker)
{
	static const char *const paths[] = { LINKED_SAMPLES, SAMPLES "/debug-frame" };

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		expect_readelf_agrees(paths[i], true, 0.0005);
}

Test(file_rules, agree_with_readelf_on_libc_and_openssl)
{
	expect_readelf_agrees(LIBRARY("libc.so.6"), true, 0.0005);
	expect_readelf_agrees(LIBRARY("libcrypto.so.3"), true, 0);
}

/* Go's own DWARF knows nothing of frame pointers, nor of switching stacks. */
Test(file_rules, go_frames_have_the_sizes_in_gos_dwarf)
{
	expect_readelf_agrees(SAMPLES "/go", false, 0.005);
	expect_readelf_agrees(SAMPLES "/go-arm64", false, 0.005);
}

Test(file_rules, a_file_needs_no_section_headers)
{
	struct rule_reader *whole = reader_open(SAMPLES "/lld-pie");
	struct rule_reader *bare = reader_open(shell_ok("llvm-objcopy --strip-sections " SAMPLES
							"/lld-pie bare && echo -n $PWD/bare"));
	u64 main = address_of(SAMPLES "/lld-pie", "main");

	for (u64 address = main; address < main + 32; address++) {
		struct rule expected = rule_at(whole, address), rule = rule_at(bare, address);

		cr_assert(rule.kind == RULE_CFA && !memcmp(&rule, &expected, sizeof(rule)));
	}
	reader_close(bare);
	reader_close(whole);
}

/* Older linkers give a library, the vDSO included, its first function as an entry point. */
Test(file_rules, a_librarys_entry_point_is_no_root)
{
	static const char *const flags[] = { "", "-fno-asynchronous-unwind-tables" };

	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		struct rule_reader *reader = reader_open(
			shell_ok("gcc -O2 %s -fPIC -shared -nostdlib -e main -o library " SOURCE_DIR
				 "/tests/binary/samples/sample.c && echo -n $PWD/library",
				 flags[i]));

		cr_assert(rule_at(reader, address_of("library", "main")).kind == RULE_CFA);
		reader_close(reader);
	}
}

/* A frame may be counted from the stack pointer by one and from the frame pointer by the other. */
static bool contradicts(struct rule rule, struct rule truth)
{
	return rule.kind != RULE_CFA ||
	       (rule.cfa_register == truth.cfa_register && rule.cfa_offset != truth.cfa_offset) ||
	       (rule.return_address.kind == truth.return_address.kind &&
		rule.return_address.offset != truth.return_address.offset) ||
	       (rule.fp.kind == truth.fp.kind && rule.fp.offset != truth.fp.offset);
}

static void expect_flow_finds_the_rules(const char *path, bool only_at_calls, double least_share)
{
	struct rule_reader *described = reader_open(path);
	struct rule_reader *bare = reader_open(shell_ok(
		"rm -f bare && llvm-objcopy -R .eh_frame -R .eh_frame_hdr %s bare && echo -n $PWD/bare",
		path));
	struct decoder *decoder = decoder_create(machine_of(bare->binary));
	struct section text = binary_section(bare->binary, ".text");
	struct cursor code = section_bytes(&text);
	size_t count = 0, found = 0;

	while (code.left) {
		u64 address = section_range(&text).end - code.left;
		struct instruction instruction = decoder_take(decoder, &code, address);
		struct rule truth = rule_at(described, address), rule = rule_at(bare, address);

		if (instruction.control == PADS || truth.kind != RULE_CFA ||
		    (only_at_calls && instruction.control != CALLS))
			continue;
		count++;
		found += rule.kind != RULE_NONE;
		if (rule.kind != RULE_NONE && contradicts(rule, truth))
			cr_assert_fail("%s at %#lx", path, address);
	}
	cr_expect(count && found >= count * least_share, "%s: %zu of %zu", path, found, count);
	decoder_destroy(decoder);
	reader_close(bare);
	reader_close(described);
}

Test(file_rules, control_flow_gives_the_compilers_rules_or_none)
{
	expect_flow_finds_the_rules(LIBRARY("libsqlite3.so.0"), false, 0.95);
	/* For arm64, older versions of clang describe no prologue or epilogue. */
	expect_flow_finds_the_rules(SAMPLES "/arm64", true, 1);
}

Test(file_rules, arm64_signal_returns_and_new_threads_are_known_by_their_code)
{
	struct rule_reader *reader = reader_open(shell_ok(
		"echo 'nop; trampoline: mov x8, 139; svc 0;"
		"mov x8, 220; svc 0; cloned: cmp x0, 0; b.eq 1f; b.lt 1f; ret; 1: ret' | "
		"clang --target=aarch64-linux-gnu -fuse-ld=lld -shared -nostdlib -xassembler - -o made "
		"&& echo -n $PWD/made"));
	struct rule signal = rule_at(reader, address_of("made", "trampoline") - 1);

	/* The context follows a siginfo_t. */
	cr_assert(signal.kind == RULE_SIGNAL && signal.cfa_register == 31 &&
		  signal.cfa_offset == sizeof(siginfo_t));
	cr_assert(rule_at(reader, address_of("made", "cloned")).kind == RULE_CLONE);
	reader_close(reader);
}

Test(file_rules, arm64_stubs_keep_the_return_address_in_its_register)
{
	struct rule_reader *reader = reader_open(SAMPLES "/arm64");
	struct section plt = binary_section(reader->binary, ".plt");
	u64 header = plt.header.sh_addr;

	/* The header's first instruction pushes two registers. */
	for (u64 address = header; address < section_range(&plt).end; address += 4) {
		struct rule rule = rule_at(reader, address);

		cr_assert(rule.kind == RULE_CFA && rule.cfa_register == 31);
		cr_assert(rule.cfa_offset == (address > header && address < header + 32 ? 16 : 0));
		cr_assert(is_place(rule.return_address, "r30"));
	}
	reader_close(reader);
}
