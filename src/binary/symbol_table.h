/*
 * The functions and data objects in a binary's .symtab and .dynsym, by address. Names are as the
 * file has them (mangled, any bytes), less any @VERSION, and last while the table and files do.
 */
#pragma once

#include "binary/binary.h"

struct symbol {
	struct range range;
	const char *name;
	u8 type; /* STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, or STT_NOTYPE for a label in code */
	bool is_local, is_weak;
	bool is_sized;	   /* else the range is deduced */
	bool is_among_all; /* from a .symtab, which also lists its neighbours */
	u32 outer;	   /* 1 + the index of the symbol that has this one's start, or 0 */
};

struct symbol_table {
	ARRAY(struct symbol) symbols; /* by start */
	ARRAY(char *) copied_names;
	bool has_symtab; /* else only exported symbols are known */
};

/*
 * `debug` is NULL, or a file with more symbols for `binary`: its debug file or MiniDebugInfo.
 *
 * Of several names for one range, the one that a programmer would write is kept. A symbol in code
 * that has no size reaches to the next symbol, function boundary or end of section, unless unlisted
 * functions could lie between.
 */
void symbol_table_init(struct symbol_table *table, const struct binary *binary,
		       const struct binary *debug);
/* Only the symbols that touch a range, which spares sorting a large table. */
void symbol_table_init_within(struct symbol_table *table, const struct binary *binary,
			      struct range range);
void symbol_table_deinit(struct symbol_table *table);

/* The innermost symbol whose range has the address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, u64 address);
