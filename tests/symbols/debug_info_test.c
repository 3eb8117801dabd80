#include <criterion/criterion.h>
#include <inttypes.h>

#include "base/text.h"
#include "support/random.h"
#include "symbols/demangle.h"
#include "symbols/naming.h"

#define ADDRESSES 2000

struct comparison {
	const char *program;
	struct naming naming;
	u64 addresses[ADDRESSES];
	frame_id frames[ADDRESSES];
	size_t inlined;
};

static void name_random_addresses(struct comparison *run, const char *program)
{
	char *size = shell_ok("objdump -h %s | awk '$2 == \".text\" { print $3, $4 }'", program);
	u64 length = strtoull(size, &size, 16), start = strtoull(size, NULL, 16), seed = 1;
	u64 offset = offset_of_address(program, start);

	run->program = program;
	run->naming = naming_start((struct namer_options){ 0 });

	file_id file = naming_open(&run->naming, program);

	for (size_t i = 0; i < ADDRESSES; i++) {
		u64 at = random_below(&seed, length);

		run->addresses[i] = start + at;
		run->frames[i] = naming_request(&run->naming, file, offset + at);
	}
	namer_finish(run->naming.namer, -1);
	cr_assert_str_empty(all_warnings(run->naming.profile));
}

static char *ask_oracle(const struct comparison *run, const char *program)
{
	auto_free char *path = xasprintf("%s/addresses", scratch_folder());
	FILE *list = fopen(path, "w");

	for (size_t i = 0; i < ADDRESSES; i++)
		fprintf(list, "%#" PRIx64 "\n", run->addresses[i]);
	fclose(list);
	return shell_ok("DEBUGINFOD_URLS= llvm-symbolizer --no-demangle -e %s < addresses",
			program);
}

/* The oracle gives a symbol, or where there is none a name without its scopes. */
static bool is_same_function(const char *ours, const char *theirs)
{
	auto_array text_buffer name = { 0 };

	demangle(theirs, &name);
	if (is_mangled(theirs) || strlen(ours) <= name.count)
		return !strcmp(ours, name.items);

	const char *tail = ours + strlen(ours) - name.count;

	return !strcmp(tail, name.items) && tail[-1] == ':';
}

/* Functions with the same code are merged, and any of their symbols is right. */
static bool are_aliases(const char *program, const char *ours, const char *theirs)
{
	return !shell("nm %s | awk '$3 == \"%s\" || $3 == \"%s\" { print $1 }' | uniq -d | grep .",
		      program, ours, theirs)
			.status;
}

static void compare_place(const struct comparison *run, const struct source_place *place,
			  const char *function, char *location, u64 address)
{
	const struct profile *profile = run->naming.profile;
	const char *source = profile_string(profile, place->source);
	const char *ours = profile_string(profile, place->function);

	*strrchr(location, ':') = '\0';

	char *line = strrchr(location, ':');

	*line++ = '\0';
	/* The oracle also names the padding after a function, which has no line. */
	if (strcmp(function, "??") != 0 && (*ours || atoi(line)))
		cr_expect(is_same_function(ours, function) ||
				  are_aliases(run->program, profile_string(profile, place->symbol),
					      function),
			  "%#" PRIx64 ": %s, not %s", address, ours, function);
	cr_expect_eq(place->line, atoi(line), "%#" PRIx64 ": line %u, not %s", address, place->line,
		     line);
	if (place->line)
		cr_expect_str_eq(source, location, "%#" PRIx64 ": %s, not %s", address, source,
				 location);
}

static void expect_agreement(const char *program, const char *oracles_program)
{
	static struct comparison run;

	name_random_addresses(&run, program);

	char *oracle = ask_oracle(&run, oracles_program ?: program);

	for (size_t i = 0; i < ADDRESSES; i++) {
		const struct frame_name *name =
			profile_frame_name(run.naming.profile, run.frames[i]);
		size_t count = 0;

		for (char *function; *(function = strsep(&oracle, "\n")); count++) {
			char *location = strsep(&oracle, "\n");

			if (count < name->count)
				compare_place(&run, &name->places[count], function, location,
					      run.addresses[i]);
		}
		cr_expect_eq(name->count, count, "%#" PRIx64 ": %s", run.addresses[i],
			     frame_functions(run.naming.profile, run.frames[i]));
		run.inlined += count > 1;
	}
	cr_expect_gt(run.inlined, ADDRESSES / 4);
	naming_end(&run.naming);
}

#define AGREES(name, program)                                 \
	Test(debug_info, agrees_with_llvm_symbolizer_##name)  \
	{                                                     \
		expect_agreement(PROGRAMS "/" program, NULL); \
	}

AGREES(for_gcc, "gcc")
AGREES(for_gcc_far_from_address_0, "gcc-fixed")
AGREES(for_gcc_with_lto, "gcc-lto")
AGREES(for_gcc_with_split_dwarf, "gcc-split")
AGREES(for_gcc_with_split_dwarf_4, "gcc-split4")
AGREES(for_clang, "clang")
AGREES(for_clang_with_lto, "clang-lto")
AGREES(for_clang_with_split_dwarf, "clang-split")
AGREES(for_rustc, "rust")
AGREES(for_rustc_with_v0_symbols, "rust-v0")

/* The oracle reads neither dwz's files nor zstd, so it is given the program as it was before. */
Test(debug_info, agrees_with_llvm_symbolizer_after_dwz)
{
	shell_ok("mkdir bin lib && cp %1$s bin/one && cp %1$s bin/two && "
		 "dwz -m lib/shared -r bin/one bin/two && test -s lib/shared",
		 PROGRAMS "/gcc");
	expect_agreement("bin/one", PROGRAMS "/gcc");
}

Test(debug_info, agrees_with_llvm_symbolizer_after_zstd)
{
	shell_ok(
		"objcopy --compress-debug-sections=zstd %s packed && readelf -t packed | grep ZSTD",
		PROGRAMS "/gcc");
	expect_agreement("packed", PROGRAMS "/gcc");
}

Test(debug_info, agrees_with_llvm_symbolizer_after_zlib)
{
	shell_ok("objcopy --compress-debug-sections=zlib %s packed", PROGRAMS "/clang");
	expect_agreement("packed", NULL);
}

/* Every stack of functions in the one whose symbol matches, a line each. */
static void expect_inside(const char *program, const char *pattern, const char *const *wanted)
{
	char *size = shell_ok("nm -S %s | grep -m1 '%s'", program, pattern);
	u64 offset = offset_of_address(program, strtoull(size, &size, 16));
	struct naming naming = naming_start((struct namer_options){ 0 });
	file_id file = naming_open(&naming, program);
	auto_array text_buffer seen = { 0 };

	for (u64 i = strtoull(size, NULL, 16); i--;)
		text_format(&seen, ";%s;\n", naming_ask(&naming, file, offset + i));
	for (; *wanted; wanted++)
		cr_expect(strstr(seen.items ?: "", *wanted), "%s: no %s in\n%s", program, *wanted,
			  seen.items);
	naming_end(&naming);
}

Test(debug_info, inlined_cxx_functions_have_qualified_names)
{
	const char *programs[] = { PROGRAMS "/gcc", PROGRAMS "/gcc-lto", PROGRAMS "/gcc-split",
				   PROGRAMS "/clang", "one" };
	const char *wanted[] = { ";shop::checkout;shop::(anonymous namespace)::Till::ring_up;",
				 ";shop::checkout;shop::Shelf<long>::weigh;",
				 ";shop::checkout;shop::checkout", NULL };

	shell_ok("cp %1$s one && cp %1$s two && dwz -m shared -r one two", PROGRAMS "/gcc");
	for (size_t i = 0; i < COUNT_OF(programs); i++)
		expect_inside(programs[i], " t .*checkout", wanted);
	expect_inside(PROGRAMS "/gcc", " t .*checkout",
		      (const char *[]){ ";shop::checkout::{lambda}::operator();", NULL });
}

Test(debug_info, inlined_rust_functions_have_qualified_names)
{
	expect_inside(PROGRAMS "/rust", "shop8checkout",
		      (const char *[]){ ";iterators::shop::checkout;",
					";iterators::shop::Till::ring_up;", NULL });
	expect_inside(PROGRAMS "/rust-v0", "shop8checkout",
		      (const char *[]){ ";iterators::shop::checkout;",
					";<iterators::shop::Till>::ring_up;", NULL });
}

Test(debug_info, a_function_that_the_linker_dropped_lends_nothing_to_another)
{
	shell_ok(
		"(echo 'volatile int sink; void dropped(void) {'; yes 'sink++;' | head -n 1500; echo '}';"
		" echo 'int main(void) { return sink * 3; }') > dead.c && "
		"gcc -g -pie -fPIE -ffunction-sections -Wl,--gc-sections -o dead dead.c");

	struct naming naming = naming_start((struct namer_options){ 0 });
	file_id file = naming_open(&naming, "dead");
	u64 offset = offset_of_address("dead", symbol_address("dead", "main"));

	for (u64 i = 0; i < 16; i++) {
		frame_id frame = naming_request(&naming, file, offset + i);

		namer_finish(naming.namer, -1);

		u32 line = profile_frame_name(naming.profile, frame)->places[0].line;

		cr_expect_str_eq(frame_functions(naming.profile, frame), "main");
		cr_expect(!line || line == 1503, "line %u", line);
	}
	naming_end(&naming);
}
