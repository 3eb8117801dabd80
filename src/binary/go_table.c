#include "binary/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define INLINE_INDEXES 2 /* among a function's runs */
#define INLINE_TREE 3	 /* among its data */
#define ABSENT UINT32_MAX
#define MAX_MODULE_SECTION (256 * MIB)

/* Words of the runtime's moduledata. */
enum {
	MODULE_HEADER,
	MODULE_NAMES,
	MODULE_TEXT = 22,
	MODULE_DATA_1_18 = 38,
	MODULE_DATA_1_20 = 40,
	MODULE_WORDS,
};

struct header {
	u32 magic;
	u16 zero;
	u8 instruction_unit, pointer_size;
	u64 function_count, file_count, unused;
	u64 names, unit_files, file_names, runs, functions; /* offsets from the header */
};

struct directory_entry {
	u32 code, record;
};

struct record {
	u32 code, name, argument_size, defer_return, sp_deltas, files, lines, run_count, unit;
};

struct record_tail {
	u8 id, flags, unused, data_count;
};

static u32 item_at(struct cursor items, u64 index)
{
	items = cursor_at(items, index * sizeof(u32));

	u32 item = cursor_get(&items, u32);

	return items.failed ? ABSENT : item;
}

static const char *string_at(struct cursor strings, u32 offset)
{
	strings = cursor_at(strings, offset);
	return cursor_string(&strings);
}

static struct directory_entry directory_entry(const struct go_table *table, u64 index)
{
	struct cursor entry = cursor_at(table->functions, index * sizeof(struct directory_entry));

	return cursor_get(&entry, struct directory_entry);
}

static bool read_module(struct go_table *table, const struct binary *binary, const u64 *module)
{
	/* Most words fail this, which spares looking them up. */
	if (module[MODULE_NAMES] - module[MODULE_HEADER] - sizeof(struct header) > 256)
		return false;

	struct cursor start = binary_bytes_at(binary, module[MODULE_HEADER]), fields = start;
	struct header header = cursor_get(&fields, struct header);

	if ((header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) ||
	    header.pointer_size != sizeof(u64) ||
	    header.names != module[MODULE_NAMES] - module[MODULE_HEADER] ||
	    header.function_count > start.left / sizeof(struct directory_entry))
		return false;

	bool since_1_20 = header.magic == MAGIC_1_20;

	*table = (struct go_table){
		.text.start = module[MODULE_TEXT],
		.function_count = header.function_count,
		.instruction_unit = header.instruction_unit,
		.since_1_20 = since_1_20,
		.names = cursor_at(start, header.names),
		.unit_files = cursor_at(start, header.unit_files),
		.file_names = cursor_at(start, header.file_names),
		.runs = cursor_at(start, header.runs),
		.functions = cursor_at(start, header.functions),
		.function_data = binary_bytes_at(
			binary, module[since_1_20 ? MODULE_DATA_1_20 : MODULE_DATA_1_18]),
	};
	table->text.end = table->text.start + directory_entry(table, table->function_count).code;
	return true;
}

/*
 * The table has no section of its own in every kind of link, and does not always say where the code
 * starts. The runtime's description of the module leads to both.
 */
bool go_table_init(struct go_table *table, const struct binary *binary)
{
	struct section section = binary_section(binary, ".go.module");

	if (!section.handle)
		section = binary_section(binary, ".noptrdata");

	struct cursor bytes = section_bytes(&section);
	size_t count = MIN(bytes.left, MAX_MODULE_SECTION) / sizeof(u64);
	auto_free u64 *words = xcalloc(count, sizeof(u64));
	Elf64_Rela relocation;

	*table = (struct go_table){ 0 };
	cursor_read(&bytes, words, count * sizeof(u64));
	for (struct relocations walk = { 0 };
	     count && binary_next_relocation(binary, &walk, &relocation);) {
		u64 index = (relocation.r_offset - section.header.sh_addr) / sizeof(u64);

		if (index < count && !ELF64_R_SYM(relocation.r_info))
			words[index] = relocation.r_addend;
	}
	for (size_t i = 0; i + MODULE_WORDS <= count; i++)
		if (read_module(table, binary, &words[i]))
			return true;
	return false;
}

bool go_table_find(const struct go_table *table, u64 address, struct go_function *out)
{
	u32 low = 0, high = table->function_count;

	if (!range_has(table->text, address))
		return false;
	while (high - low > 1) {
		u32 middle = low + (high - low) / 2;

		if (directory_entry(table, middle).code <= address - table->text.start)
			low = middle;
		else
			high = middle;
	}

	struct directory_entry entry = directory_entry(table, low);
	struct cursor fields = cursor_at(table->functions, entry.record);
	struct record record = cursor_get(&fields, struct record);

	cursor_take(&fields, table->since_1_20 ? sizeof(u32) : 0); /* its first line */

	struct record_tail tail = cursor_get(&fields, struct record_tail);

	*out = (struct go_function){
		.range = { table->text.start + entry.code,
			   table->text.start + directory_entry(table, low + 1).code },
		.name = string_at(table->names, record.name),
		.flags = tail.flags,
		.sp_deltas = record.sp_deltas,
		.files = record.files,
		.lines = record.lines,
		.inline_indexes =
			record.run_count > INLINE_INDEXES ? item_at(fields, INLINE_INDEXES) : 0,
		.unit = record.unit,
		.inline_tree = tail.data_count > INLINE_TREE ?
				       item_at(fields, (u64)record.run_count + INLINE_TREE) :
				       ABSENT,
	};
	return !fields.failed && range_has(out->range, address);
}

struct go_runs go_runs_of(const struct go_table *table, const struct go_function *function,
			  u32 which)
{
	return (struct go_runs){
		.range = { function->range.start, function->range.start },
		.value = -1,
		.left = which ? cursor_at(table->runs, which) : cursor_over(NULL, 0),
		.instruction_unit = table->instruction_unit,
	};
}

bool go_runs_next(struct go_runs *runs)
{
	u32 change = cursor_varint(&runs->left);

	if (!change && runs->range.start != runs->range.end)
		return false;
	runs->value = (u32)runs->value + (change >> 1 ^ -(change & 1));
	runs->range.start = runs->range.end;
	runs->range.end += (u32)cursor_varint(&runs->left) * (u64)runs->instruction_unit;
	return !runs->left.failed;
}

/* -1 if there is none. */
static int32_t value_at(const struct go_table *table, const struct go_function *function, u32 which,
			u64 address)
{
	for (struct go_runs runs = go_runs_of(table, function, which); go_runs_next(&runs);)
		if (address < runs.range.end)
			return runs.value;
	return -1;
}

static struct go_location location_at(const struct go_table *table,
				      const struct go_function *function, u64 address)
{
	int32_t file = value_at(table, function, function->files, address);
	int32_t line = value_at(table, function, function->lines, address);
	u32 name = file < 0 ? ABSENT : item_at(table->unit_files, (u64)function->unit + file);

	return (struct go_location){ function->name, string_at(table->file_names, name),
				     MAX(line, 0) };
}

size_t go_table_locate(const struct go_table *table, const struct go_function *function,
		       u64 address, struct go_location *out, size_t capacity)
{
	struct cursor tree = cursor_at(table->function_data, function->inline_tree);
	const u64 node_words = table->since_1_20 ? 4 : 5, name_word = table->since_1_20 ? 1 : 3;

	for (size_t count = 0; count < capacity; count++) {
		int32_t node = value_at(table, function, function->inline_indexes, address);

		out[count] = location_at(table, function, address);
		if (node < 0)
			return count + 1;

		u32 name = item_at(tree, node * node_words + name_word);
		u32 call = item_at(tree, node * node_words + name_word + 1);

		/* A newer runtime may have moved the tree: a name starts where another ends. */
		out[count].function = string_at(table->names, name);
		address = function->range.start + call;
		if (!*out[count].function || (name && *string_at(table->names, name - 1)) ||
		    !range_has(function->range, address))
			break;
	}
	out[0] = (struct go_location){ function->name, "" };
	return 1;
}
