/* Everything that is read from an ELF file but its DWARF names: tables, stubs and unwind rules. */
#include <sys/mman.h>

#include "binary/go_table.h"
#include "binary/plt.h"
#include "binary/symbol_table.h"
#include "unwind/file_rules.h"

static void read_names(const struct binary *binary)
{
	struct go_location locations[8];
	struct go_function function;
	struct symbol_table symbols;
	struct go_table go;
	struct plt plt;

	symbol_table_init(&symbols, binary, NULL);
	array_for_each(symbol, &symbols.symbols)
		symbol_table_find(&symbols, symbol->range.end);
	symbol_table_deinit(&symbols);
	plt_init(&plt, binary);
	plt_find_targets(&plt, binary);
	plt_deinit(&plt);
	go_table_init(&go, binary);
	for (u64 address = go.text.start; address - go.text.start < 1024; address += 7)
		if (go_table_find(&go, address, &function))
			go_table_locate(&go, &function, address, locations, COUNT_OF(locations));
}

static void read_rules(const struct binary *binary)
{
	auto_free struct canvas *canvas = xcalloc(1, sizeof(*canvas));
	struct file_rules *rules = file_rules_create(binary);
	auto_array row_array rows = { 0 };

	file_rules_paint(rules, 0, canvas);
	canvas_take_rows(canvas, &rows);
	if (binary_is_native(binary) &&
	    !rule_rows_are_valid(rows.items, rows.count * sizeof(*rows.items)))
		abort();
	canvas_deinit(canvas);
	file_rules_destroy(rules);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	auto_close int fd = memfd_create("binary", 0);
	struct binary *binary;

	if (write(fd, data, size) < 0 || binary_open(fd, &binary))
		return 0;
	read_names(binary);
	read_rules(binary);
	binary_close(binary);
	return 0;
}
