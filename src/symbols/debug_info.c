#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/table.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_file.h"
#include "symbols/scopes.h"

#define MAX_REFERENCES 16 /* from a DIE to its declaration */
#define MAX_QUALIFIERS 32

struct unit {
	Dwarf_Die die; /* which has the lines */
	struct scopes *scopes;
};

struct debug_info {
	struct found_file shared_file; /* dwz's, with what several debug files have in common */
	struct dwarf_file *main, *shared;
	ARRAY(struct unit) units;
	range_map unit_ranges;
	struct table scopes; /* by Dwarf_CU */
	struct table names;  /* by DIE */
	struct intern strings;
};

/* dwarf_addrdie would need .debug_aranges, which clang leaves out. */
static void index_units(struct debug_info *info)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(info->main->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		size_t before = info->unit_ranges.count;

		if (die.addr)
			range_map_add(&info->unit_ranges, &die, info->units.count);
		if (info->unit_ranges.count > before)
			array_push(&info->units, { .die = die });
	}
	range_map_sort(&info->unit_ranges);
}

struct debug_info *debug_info_open(const struct found_file *file, const struct search *search)
{
	struct dwarf_file *dwarf = dwarf_file_open(file->fd);

	if (!dwarf)
		return NULL;

	struct debug_info *info = xcalloc(1, sizeof(*info));

	info->main = dwarf;
	find_shared_debug_file(search, file, &info->shared_file);
	if (info->shared_file.binary)
		info->shared = dwarf_file_open(info->shared_file.fd);
	if (info->shared)
		dwarf_setalt(dwarf->dwarf, info->shared->dwarf);
	index_units(info);
	return info;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	table_for_each(slot, &info->scopes) {
		scopes_deinit(slot->value);
		free(slot->value);
	}
	table_free(&info->scopes);
	table_free(&info->names);
	intern_free(&info->strings);
	array_free(&info->unit_ranges);
	array_free(&info->units);
	dwarf_file_close(info->main);
	dwarf_file_close(info->shared);
	found_file_close(&info->shared_file);
	free(info);
}

bool debug_info_is_stale(const struct debug_info *info)
{
	return found_file_has_changed(&info->shared_file);
}

static const char *keep(struct debug_info *info, const char *text)
{
	return intern_get(&info->strings, intern_add(&info->strings, text, strlen(text))).bytes;
}

static struct scopes *scopes_of(struct debug_info *info, Dwarf_Die *die)
{
	struct scopes *scopes = table_get(&info->scopes, (uintptr_t)die->cu);
	Dwarf_Die unit;

	if (!scopes && dwarf_diecu(die, &unit, NULL, NULL)) {
		scopes = xcalloc(1, sizeof(*scopes));
		scopes_init(scopes, &unit);
		table_put(&info->scopes, (uintptr_t)die->cu, scopes);
	}
	return scopes;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static u64 number_of(Dwarf_Die *die, unsigned name, u64 otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}

static bool follow(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;

	if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &target))
		return false;
	*die = target;
	return true;
}

/* Moves to where a function or type is declared, and returns the first symbol on the way. */
static const char *go_to_declaration(Dwarf_Die *die)
{
	const char *symbol = NULL;

	for (int i = 0; i < MAX_REFERENCES; i++) {
		symbol = symbol ?: string_of(die, DW_AT_linkage_name);
		symbol = symbol ?: string_of(die, DW_AT_MIPS_linkage_name);
		if (!follow(die, DW_AT_abstract_origin) && !follow(die, DW_AT_specification) &&
		    !follow(die, DW_AT_signature))
			break;
	}
	return symbol;
}

static const char *name_for_unnamed(Dwarf_Die *scope, const char *member)
{
	if (dwarf_tag(scope) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/*
 * gcc gives no symbol for what is private to a source file, so such a name is put together from
 * the scopes around it. `member` is what is being qualified, if anything.
 */
static void add_qualified_name(struct debug_info *info, Dwarf_Die die, const char *member,
			       int depth, text_buffer *text)
{
	const char *symbol = go_to_declaration(&die), *name = string_of(&die, DW_AT_name);

	if (symbol && is_mangled(symbol) && dwarf_tag(&die) == DW_TAG_subprogram) {
		demangle(symbol, text);
		return;
	}
	if (!name && !member) {
		text_add(text, symbol ?: "");
		return;
	}

	struct scopes *scopes = scopes_of(info, &die);
	Dwarf_Die outer;

	name = name ?: name_for_unnamed(&die, member);
	if (depth < MAX_QUALIFIERS && scopes && scopes_around(scopes, &die, &outer)) {
		add_qualified_name(info, outer, name, depth + 1, text);
		text_add(text, "::");
	}
	text_add_bytes(text, name, strnlen(name, MAX_NAME_LENGTH));
}

static void name_place(struct debug_info *info, Dwarf_Die die, struct place *place)
{
	Dwarf_Die declaration = die;

	place->symbol = go_to_declaration(&declaration);
	/* A symbol may be finer than a declaration, as for the constructors of one class. */
	uintptr_t key = (uintptr_t)(place->symbol ?: declaration.addr);

	place->function = table_get(&info->names, key);
	if (place->function)
		return;

	auto_array text_buffer text = { 0 };

	add_qualified_name(info, die, NULL, 0, &text);
	shorten_name(&text);
	place->function = keep(info, text.items);
	table_put(&info->names, key, (void *)place->function);
}

static const char *source_path(struct debug_info *info, struct unit *unit, const char *path)
{
	const char *folder = path && *path != '/' ? string_of(&unit->die, DW_AT_comp_dir) : NULL;

	if (!folder || *folder != '/')
		return path;

	auto_free char *whole = xasprintf("%s/%s", folder, path);

	return keep(info, whole);
}

static struct place place_of_instruction(struct debug_info *info, struct unit *unit, u64 address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line = 0;

	if (!row || address < unit->scopes->discarded_end)
		return (struct place){ 0 };
	dwarf_lineno(row, &line);
	return (struct place){ .source = source_path(info, unit, dwarf_linesrc(row, NULL, NULL)),
			       .line = line };
}

static struct place place_of_call(struct debug_info *info, struct unit *unit, Dwarf_Die *call)
{
	u64 file = number_of(call, DW_AT_call_file, UINT64_MAX);
	struct place place = { .line = number_of(call, DW_AT_call_line, 0) };
	Dwarf_Files *files;

	if (!dwarf_getsrcfiles(&unit->die, &files, NULL))
		place.source = source_path(info, unit, dwarf_filesrc(files, file, NULL, NULL));
	return place;
}

static void load_unit(struct debug_info *info, const struct search *search, struct unit *unit)
{
	const char *split_name =
		string_of(&unit->die, DW_AT_dwo_name) ?: string_of(&unit->die, DW_AT_GNU_dwo_name);
	auto_close int fd = -1;
	Dwarf_Die split;

	if (split_name)
		fd = find_split_file(search, string_of(&unit->die, DW_AT_comp_dir), split_name);
	if (fd >= 0 && dwarf_split_unit(&unit->die, fd, &split))
		unit->scopes = scopes_of(info, &split);
	else
		unit->scopes = scopes_of(info, &unit->die);
}

void debug_info_find(struct debug_info *info, const struct search *search, u64 address,
		     place_list *out)
{
	const struct numbered_range *found = range_map_find(&info->unit_ranges, address);
	struct unit *unit = found ? &info->units.items[found->number] : NULL;

	if (unit && !unit->scopes)
		load_unit(info, search, unit);
	if (!unit || !unit->scopes)
		return;

	Dwarf_Die functions[MAX_PLACES];
	size_t count = scopes_at(unit->scopes, address, functions, COUNT_OF(functions));
	struct place place = place_of_instruction(info, unit, address);

	for (size_t i = count; i-- > 1;) {
		name_place(info, functions[i], &place);
		array_push(out, place);
		place = place_of_call(info, unit, &functions[i]);
	}
	if (count)
		name_place(info, functions[0], &place);
	array_push(out, place);
}
