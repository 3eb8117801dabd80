#include "symbols/name_table.h"

#include <inttypes.h>

#include "binary/frame_index.h"
#include "binary/go_table.h"
#include "binary/plt.h"
#include "binary/symbol_table.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/vdso.h"

struct name_table {
	struct found_file file, debug_file;
	struct symbol_table symbols;
	struct frame_index eh_frame, debug_frame; /* made when a frame first has no symbol */
	struct go_table go;
	struct plt plt; /* made when a frame is first in it */
	const struct found_file *unread_dwarf;
	struct debug_info *debug_info;
	bool is_hollow; /* a debug file that stands in for the binary, with no code in it */
	bool is_vdso, has_read_plt;
	text_buffer function, symbol; /* of the frame at hand */
};

static void read_dwarf(struct name_table *table, const struct search *search)
{
	if (table->unread_dwarf)
		table->debug_info = debug_info_open(table->unread_dwarf, search);
	table->unread_dwarf = NULL;
}

struct name_table *name_table_open(const struct search *search, enum effort effort,
				   const char *wanted_build_id, bool needs_code)
{
	struct name_table *table = xcalloc(1, sizeof(*table));
	struct found_file *file = &table->file, *debug = &table->debug_file;

	find_binary(search, file);
	table->is_hollow =
		file->binary && binary_section(file->binary, ".text").header.sh_type == SHT_NOBITS;
	if ((*wanted_build_id && strcmp(wanted_build_id, file->build_id) != 0) ||
	    (needs_code && table->is_hollow))
		found_file_close(file);
	if (!file->binary)
		return table;
	if (needs_code)
		effort = EFFORT_OWN_SYMBOLS;
	table->is_vdso = !strcmp(search->path, "[vdso]");
	if (effort != EFFORT_OWN_SYMBOLS && !has_dwarf(file))
		find_debug_file(search, file, debug);
	symbol_table_init(&table->symbols, file->binary, debug->binary);
	if (effort == EFFORT_DEBUG_INFO && (has_dwarf(file) || has_dwarf(debug)))
		table->unread_dwarf = has_dwarf(file) ? file : debug;
	/* Go's own table has all that its DWARF has, which is then needed only for any C code. */
	if (table->is_hollow || !go_table_init(&table->go, file->binary))
		read_dwarf(table, search);
	return table;
}

void name_table_close(struct name_table *table)
{
	if (!table)
		return;
	debug_info_close(table->debug_info);
	plt_deinit(&table->plt);
	frame_index_deinit(&table->eh_frame);
	frame_index_deinit(&table->debug_frame);
	symbol_table_deinit(&table->symbols);
	found_file_close(&table->debug_file);
	found_file_close(&table->file);
	array_free(&table->function);
	array_free(&table->symbol);
	free(table);
}

bool name_table_is_stale(const struct name_table *table)
{
	return found_file_has_changed(&table->debug_file) ||
	       (table->debug_info && debug_info_is_stale(table->debug_info));
}

/*
 * The address that an offset has in the last segment of code to start at or before it, were that
 * segment to go on for ever; or 0.
 *
 * objcopy empties the segments of a debug file and moves them up. A linker puts each at the first
 * offset past the one before that agrees with its address, which tells where they were.
 */
static u64 address_from_code(const struct binary *binary, u64 offset)
{
	u64 start = 0, address = 0;

	array_for_each(segment, &binary->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		start += (segment->p_vaddr - start) % MAX(segment->p_align, 1);
		if (segment->p_flags & PF_X && segment->p_filesz == segment->p_memsz)
			start = segment->p_offset;
		if (segment->p_flags & PF_X && start <= offset)
			address = segment->p_vaddr + (offset - start);
		start += segment->p_memsz;
	}
	return address;
}

static bool address_of(const struct name_table *table, u64 offset, u64 *address)
{
	if (!table->is_hollow)
		return binary_address_of(table->file.binary, offset, address);
	*address = address_from_code(table->file.binary, offset);
	return *address;
}

static bool described_range(struct name_table *table, u64 address, struct range *out)
{
	const struct binary *binary = table->file.binary;

	if (table->is_hollow)
		return false;
	if (!table->eh_frame.binary)
		frame_index_init(&table->eh_frame, binary, EH_FRAME);
	if (frame_index_find(&table->eh_frame, address, out))
		return true;
	if (!table->debug_frame.binary)
		frame_index_init(&table->debug_frame, binary, DEBUG_FRAME);
	return frame_index_find(&table->debug_frame, address, out);
}

static void set_name(struct name_table *table, const char *prefix, const char *symbol,
		     const char *suffix, struct place *place)
{
	table->symbol.count = 0;
	text_format(&table->symbol, "%s%s%s", prefix, symbol, suffix);
	demangle(table->symbol.items, &table->function);
	place->symbol = table->symbol.items;
	place->function = table->function.items;
}

static void name_by_symbol(struct name_table *table, const struct symbol *symbol,
			   struct place *place)
{
	/* The vDSO's plain aliases would pass for the C library's functions that call them. */
	bool is_alias = table->is_vdso && !symbol->is_local && *symbol->name != '_';

	set_name(table, is_alias ? "__vdso_" : "", symbol->name, "", place);
}

static bool is_in_plt(const struct binary *binary, u64 address)
{
	for (struct section section = { 0 }; binary_next_section(binary, &section);)
		if (range_has(section_range(&section), address) &&
		    is_plt_section(binary_section_name(binary, &section)))
			return true;
	return false;
}

static const struct plt_stub *stub_at(struct name_table *table, u64 address)
{
	if (!table->has_read_plt && !table->is_hollow && is_in_plt(table->file.binary, address)) {
		plt_init(&table->plt, table->file.binary);
		plt_find_targets(&table->plt, table->file.binary);
		table->has_read_plt = true;
	}
	return plt_find(&table->plt, address);
}

/* The symbol table would give the resolver's own name, which has the same address. */
static const char *ifunc_name(const struct binary *binary, u64 address)
{
	const char *best = NULL;
	GElf_Sym entry;

	for (struct section section = { 0 }; address && binary_next_section(binary, &section);) {
		if (section.header.sh_type != SHT_SYMTAB && section.header.sh_type != SHT_DYNSYM)
			continue;
		for (int i = 1; gelf_getsym(elf_getdata(section.handle, NULL), i, &entry); i++) {
			if (entry.st_value != address ||
			    GELF_ST_TYPE(entry.st_info) != STT_GNU_IFUNC)
				continue;

			const char *name =
				elf_strptr(binary->elf, section.header.sh_link, entry.st_name);

			if (name && (!best || strspn(name, "_") < strspn(best, "_")))
				best = name;
		}
	}
	return best;
}

static u64 name_stub(struct name_table *table, const struct plt_stub *stub, struct place *place)
{
	const char *target = stub->name ?: ifunc_name(table->file.binary, stub->ifunc);

	if (target)
		set_name(table, "", target, "@plt", place);
	return stub->range.start;
}

/* Names the outermost place, where anything but DWARF can. Returns where its function starts. */
static u64 name_function(struct name_table *table, u64 address, struct place *place)
{
	const struct plt_stub *stub = stub_at(table, address);
	const struct symbol *symbol = symbol_table_find(&table->symbols, address);
	struct range function = { .start = address };

	if (stub)
		return name_stub(table, stub, place);
	if (symbol)
		function = symbol->range;
	else if (!described_range(table, address, &function))
		return address;
	else if (table->is_vdso)
		symbol = vdso_entry_to(table->file.binary, &table->symbols, function.start);
	if (symbol)
		name_by_symbol(table, symbol, place);
	return function.start;
}

/* These two return where the function starts. */
static u64 name_go_code(const struct go_table *go, const struct go_function *function, u64 address,
			place_list *places)
{
	struct go_location found[MAX_PLACES];
	size_t count = go_table_locate(go, function, address, found, COUNT_OF(found));

	for (size_t i = 0; i < count; i++)
		array_push(places,
			   { found[i].function, found[i].function, found[i].file, found[i].line });
	return function->range.start;
}

static u64 name_other_code(struct name_table *table, const struct search *search, u64 address,
			   place_list *places)
{
	read_dwarf(table, search);
	if (table->debug_info)
		debug_info_find(table->debug_info, search, address, places);
	if (!places->count)
		array_push(places, { 0 });
	return name_function(table, address, &places->items[places->count - 1]);
}

static u64 name_code(struct name_table *table, const struct search *search, u64 offset,
		     place_list *places)
{
	struct go_function function;
	u64 address, start;

	if (!address_of(table, offset, &address))
		return offset;
	if (go_table_find(&table->go, address, &function))
		start = name_go_code(&table->go, &function, address, places);
	else
		start = name_other_code(table, search, address, places);
	return address - start <= offset ? offset - (address - start) : offset;
}

static void name_data(struct name_table *table, u64 offset, place_list *places)
{
	u64 address = address_from_code(table->file.binary, offset);
	const struct symbol *symbol = symbol_table_find(&table->symbols, address);
	struct place place = { 0 };

	if (!symbol || symbol->type != STT_OBJECT)
		return;
	name_by_symbol(table, symbol, &place);
	if (address > symbol->range.start) {
		text_format(&table->function, "+0x%" PRIx64, address - symbol->range.start);
		text_format(&table->symbol, "+0x%" PRIx64, address - symbol->range.start);
	}
	array_push(places, { .function = table->function.items, .symbol = table->symbol.items });
}

static enum file_names names_of(const struct name_table *table)
{
	if (!table->file.binary)
		return FILE_NAMES_UNREADABLE;
	if (table->debug_info || table->unread_dwarf)
		return FILE_NAMES_DEBUG_INFO;
	return table->symbols.has_symtab || table->go.function_count ? FILE_NAMES_SYMBOLS :
								       FILE_NAMES_STRIPPED;
}

void name_table_answer(struct name_table *table, const struct search *search,
		       const struct frame *frames, size_t count, struct answer_writer *answer)
{
	auto_array place_list places = { 0 };

	answer_begin(answer, names_of(table), table->file.build_id);
	for (const struct frame *frame = frames; frame < frames + count; frame++) {
		u64 start = frame->offset;

		places.count = 0;
		if (table->file.binary && frame->kind == FRAME_DATA)
			name_data(table, frame->offset, &places);
		else if (table->file.binary)
			start = name_code(table, search, frame->offset, &places);
		if (!places.count)
			array_push(&places, { 0 });
		answer_add_frame(answer, start, &places);
	}
}
