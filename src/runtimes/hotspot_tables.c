/* Reads the tables in which libjvm describes its own structures to debuggers. */
#include "runtimes/hotspot_reader.h"

#define MAX_TABLE_ROWS 8192
#define MAX_ROUTINES 256
#define MISSING UINT64_MAX

const char *const jvm_export_names[EXPORT_COUNT] = {
	[EXPORT_FIELDS] = "gHotSpotVMStructs",
	[EXPORT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[EXPORT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[EXPORT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[EXPORT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[EXPORT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[EXPORT_TYPES] = "gHotSpotVMTypes",
	[EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
	[EXPORT_CONSTANTS] = "gHotSpotVMIntConstants",
	[EXPORT_CONSTANT_STRIDE] = "gHotSpotVMIntConstantEntryArrayStride",
	[EXPORT_CONSTANT_NAME] = "gHotSpotVMIntConstantEntryNameOffset",
	[EXPORT_CONSTANT_VALUE] = "gHotSpotVMIntConstantEntryValueOffset",
};

struct wanted {
	size_t member;
	const char *name, *field;
};

#define WANT(member, ...)                                        \
	{                                                        \
		offsetof(struct jvm_layout, member), __VA_ARGS__ \
	}

/* A member is listed once for each name that a version has for it. */
static const struct wanted wanted_fields[] = {
	WANT(major_version, "Abstract_VM_Version", "_vm_major_version"),
	WANT(release, "Abstract_VM_Version", "_s_vm_release"),
	WANT(flags, "JVMFlag", "flags"),
	WANT(flag_count, "JVMFlag", "numFlags"),
	WANT(flag_name, "JVMFlag", "_name"),
	WANT(flag_address, "JVMFlag", "_addr"),
	WANT(heaps, "CodeCache", "_heaps"),
	WANT(array_length, "GrowableArrayBase", "_len"),
	WANT(array_data, "GrowableArray<int>", "_data"),
	WANT(heap_memory, "CodeHeap", "_memory"),
	WANT(heap_segment_map, "CodeHeap", "_segmap"),
	WANT(heap_segment_bits, "CodeHeap", "_log2_segment_size"),
	WANT(space_start, "VirtualSpace", "_low_boundary"),
	WANT(space_end, "VirtualSpace", "_high_boundary"),
	WANT(block_header, "HeapBlock", "_header"),
	WANT(block_used, "HeapBlock::Header", "_used"),
	WANT(blob_name, "CodeBlob", "_name"),
	WANT(blob_header_size, "CodeBlob", "_header_size"),
	WANT(blob_frame_size, "CodeBlob", "_frame_size"),
	WANT(blob_frame_complete, "CodeBlob", "_frame_complete_offset"),
	WANT(blob_code_begin, "CodeBlob", "_code_begin"),
	WANT(blob_code_end, "CodeBlob", "_code_end"),
	WANT(method, "CompiledMethod", "_method"),
	WANT(deopt_handler, "CompiledMethod", "_deopt_handler_begin"),
	WANT(deopt_mh_handler, "CompiledMethod", "_deopt_mh_handler_begin"),
	WANT(scopes, "CompiledMethod", "_scopes_data_begin"),
	WANT(original_pc, "nmethod", "_orig_pc_offset"),
	WANT(stubs, "nmethod", "_stub_offset"),
	WANT(compile_id, "nmethod", "_compile_id"),
	WANT(compile_level, "nmethod", "_comp_level"),
	WANT(metadata, "nmethod", "_metadata_offset"),
	WANT(points, "nmethod", "_scopes_pcs_offset"),
	WANT(points_end, "nmethod", "_dependencies_offset"),
	WANT(point_pc, "PcDesc", "_pc_offset"),
	WANT(point_scope, "PcDesc", "_scope_decode_offset"),
	WANT(const_method, "Method", "_constMethod"),
	WANT(const_method_words, "ConstMethod", "_constMethod_size"),
	WANT(method_flags, "ConstMethod", "_flags"),
	WANT(method_flags, "ConstMethod", "_flags._flags"),
	WANT(constants, "ConstMethod", "_constants"),
	WANT(code_size, "ConstMethod", "_code_size"),
	WANT(name_index, "ConstMethod", "_name_index"),
	WANT(signature_index, "ConstMethod", "_signature_index"),
	WANT(pool_holder, "ConstantPool", "_pool_holder"),
	WANT(source_index, "ConstantPool", "_source_file_name_index"),
	WANT(class_name, "Klass", "_name"),
	WANT(symbol_length, "Symbol", "_length"),
	WANT(symbol_body, "Symbol", "_body"),
	WANT(interpreter, "AbstractInterpreter", "_code"),
	WANT(queue_buffer, "StubQueue", "_stub_buffer"),
	WANT(queue_limit, "StubQueue", "_buffer_limit"),
	WANT(queue_end, "StubQueue", "_queue_end"),
	WANT(codelet_size, "InterpreterCodelet", "_size"),
	WANT(codelet_description, "InterpreterCodelet", "_description"),
	WANT(call_stub_return, "StubRoutines", "_call_stub_return_address"),
	WANT(archive_start, "MetaspaceObj", "_shared_metaspace_base"),
	WANT(archive_end, "MetaspaceObj", "_shared_metaspace_top"),
	WANT(java_heap, "Universe", "_collectedHeap"),
	WANT(collections, "CollectedHeap", "_total_collections"),
	{ 0 },
};

static const struct wanted wanted_types[] = {
	WANT(flag_size, "JVMFlag"),
	WANT(block_size, "HeapBlock"),
	WANT(nmethod_size, "nmethod"),
	WANT(point_size, "PcDesc"),
	WANT(const_method_size, "ConstMethod"),
	WANT(pool_size, "ConstantPool"),
	{ 0 },
};

static const struct wanted wanted_constants[] = {
	WANT(has_lines, "ConstMethod::_has_linenumber_table"),
	WANT(has_lines, "ConstMethodFlags::_misc_has_linenumber_table"),
	WANT(sender_sp_slot, "frame::interpreter_frame_sender_sp_offset"),
	WANT(call_sp_slot, "frame::interpreter_frame_last_sp_offset"),
	{ 0 },
};

struct row {
	struct cursor bytes;
	u64 name_at; /* runs of rows share a name */
	char name[96];
};

static u64 column(const struct row *row, u64 offset, size_t size)
{
	struct cursor cursor = cursor_at(row->bytes, offset);
	u64 value = 0;

	cursor_read(&cursor, &value, size);
	return value;
}

/* A table ends at a row with no name. */
static bool read_row(struct jvm_reader *reader, u64 table, u64 stride, u64 name_column, u64 index,
		     struct row *row)
{
	if (index == MAX_TABLE_ROWS || stride > KIB)
		return false;
	row->bytes = jvm_bytes(reader, table + index * stride, stride);

	u64 name_at = column(row, name_column, sizeof(u64));

	if (name_at != row->name_at)
		jvm_string(reader, name_at, row->name, sizeof(row->name));
	row->name_at = name_at;
	return name_at;
}

/* With no field, any of that name. */
static const struct wanted *find_wanted(const struct wanted *list, const char *name,
					const char *field)
{
	for (; list->name; list++)
		if (!strcmp(list->name, name) && (!field || !strcmp(list->field, field)))
			return list;
	return NULL;
}

static void store(struct jvm_reader *reader, const struct wanted *wanted, u64 value)
{
	if (wanted)
		memcpy((char *)&reader->layout + wanted->member, &value, sizeof(value));
}

static void read_fields(struct jvm_reader *reader, const u64 *table)
{
	struct row row = { 0 };

	for (u64 i = 0; read_row(reader, table[EXPORT_FIELDS], table[EXPORT_FIELD_STRIDE],
				 table[EXPORT_FIELD_TYPE], i, &row);
	     i++) {
		struct stub_routine field = { column(&row, table[EXPORT_FIELD_ADDRESS], 8) };

		if (!find_wanted(wanted_fields, row.name, NULL))
			continue;
		jvm_string(reader, column(&row, table[EXPORT_FIELD_NAME], 8), field.name,
			   sizeof(field.name));
		store(reader, find_wanted(wanted_fields, row.name, field.name),
		      field.variable ?: column(&row, table[EXPORT_FIELD_OFFSET], 8));
		if (!strcmp(row.name, "StubRoutines") && reader->routines.count < MAX_ROUTINES)
			array_push(&reader->routines, field);
	}
}

/* `table` is its address, its stride, and the columns of the name and of a 4-byte value. */
static void read_values(struct jvm_reader *reader, const u64 *table, const struct wanted *list)
{
	struct row row = { 0 };

	for (u64 i = 0; read_row(reader, table[0], table[1], table[2], i, &row); i++)
		store(reader, find_wanted(list, row.name, NULL), column(&row, table[3], 4));
}

/* The walk's code is written for these, and has been tested against no others. */
static bool is_supported(const struct jvm_layout *layout, u64 version)
{
	const u64 *members = (const u64 *)layout;

#ifndef ARCH_X86_64
	return false;
#endif
	for (size_t i = 0; i < sizeof(*layout) / sizeof(*members); i++)
		if (members[i] == MISSING)
			return false;
	return (version == 17 || version == 21) && (int32_t)layout->sender_sp_slot == -1 &&
	       (int32_t)layout->call_sp_slot == -2 &&
	       layout->block_size + layout->nmethod_size < JVM_HEADER_SIZE &&
	       layout->const_method_size < JVM_HEADER_SIZE;
}

static struct jvm_fields walk_fields(const struct jvm_layout *layout)
{
	u64 blob = layout->block_size;

	return (struct jvm_fields){
		.block_size = blob,
		.block_used = layout->block_header + layout->block_used,
		.blob_name = blob + layout->blob_name,
		.blob_header_size = blob + layout->blob_header_size,
		.blob_frame_size = blob + layout->blob_frame_size,
		.blob_frame_complete = blob + layout->blob_frame_complete,
		.blob_code_begin = blob + layout->blob_code_begin,
		.blob_code_end = blob + layout->blob_code_end,
		.deopt_handler = blob + layout->deopt_handler,
		.deopt_mh_handler = blob + layout->deopt_mh_handler,
		.original_pc = blob + layout->original_pc,
		.stubs = blob + layout->stubs,
		.compile_id = blob + layout->compile_id,
		.compile_level = blob + layout->compile_level,
		.nmethod_size = layout->nmethod_size,
		.blob_span = blob + layout->nmethod_size,
		.const_method = layout->const_method,
		.constants = layout->constants,
		.code_size = layout->code_size,
		.name_index = layout->name_index,
		.const_method_size = layout->const_method_size,
		.pool_holder = layout->pool_holder,
		.pool_size = layout->pool_size,
		.class_name = layout->class_name,
	};
}

void jvm_read_tables(void *job)
{
	struct jvm_reader *reader = job;
	struct jvm_layout *layout = &reader->layout;
	u64 values[EXPORT_COUNT];

	for (size_t i = 0; i < EXPORT_COUNT; i++)
		values[i] = jvm_number(reader, reader->exports[i], 8);
	memset(layout, 0xff, sizeof(*layout));
	read_fields(reader, values);
	read_values(reader, values + EXPORT_TYPES, wanted_types);
	read_values(reader, values + EXPORT_CONSTANTS, wanted_constants);
	jvm_string(reader, jvm_number(reader, layout->release, 8), reader->release,
		   sizeof(reader->release));

	u64 version = jvm_number(reader, layout->major_version, 4);

	reader->without_zeros = version >= 20;
	reader->has_sweeper = version < 20;
	reader->walk.lesson.fields = walk_fields(layout);
	if (is_supported(layout, version))
		reader->verdict = JVM_STARTING;
	else
		reader->verdict = *reader->release ? JVM_UNSUPPORTED : JVM_GONE;
}
