#include "binary/symbol_table.h"

#include "base/text.h"
#include "binary/frame_index.h"

/* Where a symbol without a size must end, or 0 if it is not in code. */
static u64 end_of_code_section(const struct binary *file, const GElf_Sym *entry)
{
	struct section section = { elf_getscn(file->elf, entry->st_shndx) };

	if (!gelf_getshdr(section.handle, &section.header) ||
	    !(section.header.sh_flags & SHF_EXECINSTR) ||
	    !range_has(section_range(&section), entry->st_value))
		return 0;
	return section_range(&section).end;
}

static const char *without_version(struct symbol_table *table, const char *name)
{
	const char *version = strchr(name + 1, '@');

	if (!version)
		return name;

	char *copy = xasprintf("%.*s", (int)MIN(version - name, INT32_MAX), name);

	array_push(&table->copied_names, copy);
	return copy;
}

/* Assemblers and linkers leave marks that name no code: $x, .L1, _etext and the like. */
static bool is_mark(const char *name)
{
	static const char *const prefixes[] = { "$",	  ".",	     "__start_", "__stop_",
						"_etext", "__etext", "etext",	 NULL };

	return starts_with_any(name, prefixes);
}

static void add_section(struct symbol_table *table, const struct binary *file,
			const struct section *section, struct range wanted)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	GElf_Sym entry;

	for (int i = 1; gelf_getsym(data, i, &entry); i++) {
		u8 type = GELF_ST_TYPE(entry.st_info);

		if (entry.st_value >= wanted.end || entry.st_value + entry.st_size < wanted.start ||
		    entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS ||
		    (type > STT_FUNC && type != STT_GNU_IFUNC))
			continue;

		const char *name = elf_strptr(file->elf, section->header.sh_link, entry.st_name);
		u64 end = entry.st_size ? entry.st_value + entry.st_size :
					  end_of_code_section(file, &entry);

		if (!name || !*name || end <= entry.st_value ||
		    (type == STT_NOTYPE && is_mark(name)))
			continue;
		array_push(&table->symbols,
			   { .range = { entry.st_value, end },
			     .name = without_version(table, name),
			     .type = type,
			     .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
			     .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
			     .is_sized = entry.st_size,
			     .is_among_all = section->header.sh_type == SHT_SYMTAB });
	}
}

static void add_file(struct symbol_table *table, const struct binary *file, struct range wanted)
{
	for (struct section section = { 0 }; binary_next_section(file, &section);) {
		u32 type = section.header.sh_type;

		if (type == SHT_SYMTAB || type == SHT_DYNSYM)
			add_section(table, file, &section, wanted);
		table->has_symtab |= type == SHT_SYMTAB;
	}
}

/* The lower, the more likely it is the name in the manual. */
static u64 obscurity(const struct symbol *symbol)
{
	return (u64)starts_with(symbol->name, "__GI_") << 48 |
	       (u64)(symbol->type == STT_NOTYPE) << 47 |
	       (u64)MIN(strspn(symbol->name, "_"), 3) << 40 | (u64)symbol->is_local << 33 |
	       (u64)symbol->is_weak << 32 | (u32)strlen(symbol->name);
}

/* By start; then outer before inner, and the best of several aliases first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->range.start, b->range.start)		 ?:
		       COMPARE(b->is_sized, a->is_sized)	 ?:
		       COMPARE(b->range.end, a->range.end)	 ?:
		       COMPARE(obscurity(a), obscurity(b))	 ?:
		       COMPARE(b->is_among_all, a->is_among_all) ?:
								   strcmp(a->name, b->name);
}

/* `limit` is where the next symbol starts, and `floor` where the last one ends. */
static bool deduce_range(struct symbol *symbol, const struct frame_index *frames, u64 floor,
			 u64 limit)
{
	struct range around;
	bool described = frame_index_find(frames, symbol->range.start, &around);

	symbol->range.end = MIN(symbol->range.end, MIN(limit, around.end));
	/*
	 * A signal trampoline is described from a byte early, and is also seen just past
	 * its end.
	 */
	if (described && around.start == symbol->range.start - 1 && around.start >= floor)
		symbol->range = (struct range){ around.start, MIN(limit, symbol->range.end + 1) };
	return described || symbol->is_among_all;
}

static const struct symbol *innermost(const struct symbol *symbols, size_t count, u64 address)
{
	while (count && !range_has(symbols[count - 1].range, address))
		count = symbols[count - 1].outer;
	return count ? &symbols[count - 1] : NULL;
}

/* Sorts the symbols, drops aliases and gives each its range. */
static void arrange(struct symbol_table *table, const struct binary *binary)
{
	struct frame_index frames = { 0 };

	array_sort(&table->symbols, compare_symbols);

	struct symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count, kept = 0, next = 0;

	for (size_t i = 0; i < count; i++) {
		struct symbol symbol = symbols[i];
		const struct symbol *outer = innermost(symbols, kept, symbol.range.start);

		while (next < count &&
		       (next <= i || symbols[next].range.start == symbol.range.start))
			next++;
		if (outer && (!symbol.is_sized ||
			      !memcmp(&outer->range, &symbol.range, sizeof(symbol.range))))
			continue;
		if (!symbol.is_sized && !frames.binary)
			frame_index_init(&frames, binary, EH_FRAME);
		if (!symbol.is_sized &&
		    !deduce_range(&symbol, &frames, kept ? symbols[kept - 1].range.end : 0,
				  next < count ? symbols[next].range.start : UINT64_MAX))
			continue;
		symbol.outer = outer ? outer - symbols + 1 : 0;
		symbols[kept++] = symbol;
	}
	table->symbols.count = kept;
	frame_index_deinit(&frames);
}

void symbol_table_init(struct symbol_table *table, const struct binary *binary,
		       const struct binary *debug)
{
	const struct range all = { 0, UINT64_MAX };

	*table = (struct symbol_table){ 0 };
	add_file(table, binary, all);
	if (debug)
		add_file(table, debug, all);
	arrange(table, binary);
}

void symbol_table_init_within(struct symbol_table *table, const struct binary *binary,
			      struct range range)
{
	*table = (struct symbol_table){ 0 };
	add_file(table, binary, range);
	arrange(table, binary);
}

void symbol_table_deinit(struct symbol_table *table)
{
	array_for_each(name, &table->copied_names)
		free(*name);
	array_free(&table->copied_names);
	array_free(&table->symbols);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, u64 address)
{
	return innermost(table->symbols.items, array_count_up_to(&table->symbols, address),
			 address);
}
