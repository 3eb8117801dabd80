#include <dlfcn.h>

#include "binary/sample.h"
#include "binary/symbol_table.h"

static const char *name_at(const struct symbol_table *table, u64 address)
{
	const struct symbol *symbol = symbol_table_find(table, address);

	return symbol ? symbol->name : "";
}

Test(symbol_table, libc_functions_have_their_names_from_the_manual)
{
	static const char *const names[] = {
		"read",	 "malloc", "free",  "epoll_wait",	 "clock_nanosleep",
		"fopen", "open",   "raise", "__libc_start_main", "pthread_mutex_lock"
	};
	void *handle = dlopen("libc.so.6", RTLD_NOW);
	Dl_info libc;

	cr_assert(dladdr(dlsym(handle, "epoll_wait"), &libc));

	struct binary *binary = open_path(libc.dli_fname);
	struct binary *debug = open_path(shell_ok(
		"readelf -n %s | sed -En 's|.*Build ID: (..)(.*)|/usr/lib/debug/.build-id/\\1/\\2.debug|p' | tr -d '\\n'",
		libc.dli_fname));

	cr_assert(binary_build_id(binary).left == 20);
	cr_assert(!memcmp(binary_build_id(binary).at, binary_build_id(debug).at, 20));
	for (int with_debug = 0; with_debug < 2; with_debug++) {
		struct symbol_table table;

		symbol_table_init(&table, binary, with_debug ? debug : NULL);
		cr_assert(table.has_symtab == with_debug);
		for (size_t i = 0; i < COUNT_OF(names); i++)
			cr_expect_str_eq(name_at(&table, (char *)dlsym(handle, names[i]) -
								 (char *)libc.dli_fbase + 1),
					 names[i]);
		symbol_table_deinit(&table);
	}
	binary_close(debug);
	binary_close(binary);
}

Test(symbol_table, a_symbol_names_only_its_own_code)
{
	struct binary *binary = open_path(shell_ok(
		"echo '.text; outer: .byte 0; inner: .byte 0, 0, 0; .size inner, 1; .size outer, 3;"
		"label: .long 0; .cfi_startproc; nop; .cfi_endproc' | "
		"gcc -shared -nostdlib -xassembler - -o made && echo -n $PWD/made"));
	const char *const expected[] = { "",	  "outer", "inner", "outer", "",
					 "label", "label", "label", "label", "" };
	u64 before = address_of("made", "outer") - 1;
	struct symbol_table table;

	symbol_table_init(&table, binary, NULL);
	for (size_t i = 0; i < COUNT_OF(expected); i++)
		cr_expect_str_eq(name_at(&table, before + i), expected[i], "%zu", i);
	symbol_table_deinit(&table);
	binary_close(binary);
}
