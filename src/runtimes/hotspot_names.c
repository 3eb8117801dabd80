/*
 * Names the frames that a walk noted. The JVM has run on since, and may have put other code or
 * another class in the same place. So a method's symbols must have the hashes that were noted, and
 * compiled code must still have its compile id after its methods have been read.
 */
#include "runtimes/hotspot_reader.h"

#include "bpf/hotspot_code.h"

#define LONGEST_SYMBOL 2048
#define LARGEST_LINE_TABLE (256 * KIB)
#define MOST_METHOD_BYTES (128 * MIB)

static bool read_jvm(const struct jvm_walk *walk, __u64 address, void *out, __u32 size)
{
	return jvm_peek(container_of(walk, struct jvm_reader, walk), address, out, size);
}

static char *read_symbol(struct jvm_reader *reader, u64 symbol)
{
	u64 length = jvm_number(reader, symbol + reader->layout.symbol_length, 2);
	struct cursor body =
		jvm_bytes(reader, symbol + reader->layout.symbol_body, MIN(length, LONGEST_SYMBOL));

	return xasprintf("%.*s", (int)body.left, body.left ? (const char *)body.at : "");
}

static char *read_constant(struct jvm_reader *reader, u16 index)
{
	u64 slot = reader->walk.method.constants + reader->layout.pool_size + 8 * (u64)index;

	return read_symbol(reader, index ? jvm_number(reader, slot, 8) : 0);
}

/* It follows the bytecode. */
static line_table read_lines(struct jvm_reader *reader)
{
	const struct jvm_layout *layout = &reader->layout;
	const struct jvm_walk *walk = &reader->walk;
	u64 size = 8 * (u64)(u32)header_field(walk, layout->const_method_words) -
		   layout->const_method_size - walk->method.code_size;

	if (!(header_field(walk, layout->method_flags) & layout->has_lines))
		return (line_table){ 0 };
	return unpack_lines(jvm_bytes(reader, walk->method.code + walk->method.code_size,
				      MIN(size, LARGEST_LINE_TABLE)),
			    reader->without_zeros);
}

/* Of the walk's method. */
static struct java_method describe_method(struct jvm_reader *reader)
{
	const struct jvm_walk *walk = &reader->walk;
	u64 source_index =
		jvm_number(reader, walk->method.constants + reader->layout.source_index, 2);
	auto_free char *class = read_symbol(reader, walk->method.class_name);
	auto_free char *name = read_symbol(reader, walk->method.name);
	auto_free char *signature =
		read_constant(reader, header_field(walk, reader->layout.signature_index));
	auto_free char *file = read_constant(reader, source_index);
	/* A hidden class, such as a lambda's, ends in an address that differs from run to run. */
	char *address = strstr(class, "+0x");

	if (address)
		*address = '\0';

	int package_length = *file ? (int)(basename(class) - class) : 0;
	struct java_method method = {
		.function = xasprintf("%s.%s", class, name),
		.symbol = xasprintf("%s.%s%s", class, name, signature),
		.source = xasprintf("%.*s%s", package_length, class, file),
		.lines = read_lines(reader),
	};

	for (char *slash = method.function; (slash = strchr(slash, '/'));)
		*slash = '.';
	if (!*class || !*name || !*signature)
		*method.function = '\0';
	return method;
}

static const struct java_method *method_at(struct jvm_reader *reader, u64 address, u64 fingerprint)
{
	u64 key = mix(mix(0, address), fingerprint);
	struct java_method *method = table_get(&reader->methods, key);

	if (!method) {
		if (reader->method_bytes > MOST_METHOD_BYTES ||
		    !find_method(&reader->walk, address) ||
		    reader->walk.method.fingerprint != fingerprint ||
		    (!fingerprint && !find_method_names(&reader->walk)))
			return NULL;
		method = xcalloc(1, sizeof(*method));
		*method = describe_method(reader);
		table_put(&reader->methods, key, method);
		reader->method_bytes += sizeof(*method) + strlen(method->function) +
					strlen(method->symbol) + strlen(method->source) +
					method->lines.capacity * sizeof(struct line_row);
	}
	return *method->function ? method : NULL;
}

static bool add_place(struct jvm_reader *reader, const struct java_method *method, u32 index)
{
	if (method)
		array_push(&reader->places, { method, line_at(&method->lines, index) });
	return method;
}

/* Code is unloaded before any method that it has inlined. */
static const struct java_method *method_in_code(struct jvm_reader *reader, u64 compile_id,
						u64 address)
{
	u64 key = mix(mix(0, address), compile_id);
	const struct java_method *method = table_get(&reader->inlined_methods, key);

	if (method || !find_method(&reader->walk, address))
		return method;
	method = method_at(reader, address, reader->walk.method.fingerprint);
	if (method)
		table_put(&reader->inlined_methods, key, (void *)method);
	reader->method_bytes += 2 * sizeof(struct table_slot);
	return method;
}

static u64 nmethod_field(const struct jvm_reader *reader, u64 offset)
{
	return header_field(&reader->walk, reader->layout.block_size + offset);
}

/* The method that the note's code was compiled from, or 0 if that code has gone. */
static u64 read_nmethod(struct jvm_reader *reader, const struct jvm_note *note)
{
	struct jvm_blob *blob = &reader->walk.blob;

	blob->block = note->subject;
	if (!read_blob(&reader->walk) || !blob->is_method || blob->compile_id != note->identity)
		return 0;
	return nmethod_field(reader, reader->layout.method);
}

/* The three parts follow each other. */
static struct compiled_info read_compiled_info(struct jvm_reader *reader)
{
	const struct jvm_layout *layout = &reader->layout;
	u64 nmethod = reader->walk.blob.block + layout->block_size;
	u64 start = nmethod + (u32)nmethod_field(reader, layout->metadata);
	u64 points = nmethod + (u32)nmethod_field(reader, layout->points);
	u64 end = nmethod + (u32)nmethod_field(reader, layout->points_end);
	struct cursor all = jvm_bytes(reader, start, end - start);

	return (struct compiled_info){
		.metadata = all,
		.scopes = cursor_at(all, nmethod_field(reader, layout->scopes) - start),
		.points = cursor_at(all, points - start),
		.point_size = layout->point_size,
		.point_pc = layout->point_pc,
		.point_scope = layout->point_scope,
		.without_zeros = reader->without_zeros,
		.describes_every_pc = reader->describes_every_pc,
	};
}

static bool name_compiled(struct jvm_reader *reader, const struct jvm_note *note)
{
	u64 method = read_nmethod(reader, note);
	struct scopes scopes;

	scopes.count = 0;
	if (!method)
		return false;
	if (!reader->walk.blob.is_native) {
		struct compiled_info info = read_compiled_info(reader);

		if (!info.points.left ||
		    !find_scopes(&info, note->position, note->interrupted, &scopes))
			return false;
		/* A sweeper frees code without a collection. Its successor would not call from this
		 * very pc. */
		if (note->late && reader->has_sweeper && !scopes.exact)
			return false;
	}
	if (!scopes.count)
		scopes.items[scopes.count++] = (struct java_scope){ method };
	for (size_t i = 0; i < scopes.count; i++)
		if (!add_place(reader,
			       method_in_code(reader, note->identity, scopes.items[i].method),
			       scopes.items[i].bytecode_index))
			return false;
	return true;
}

static void name_stub(struct jvm_reader *reader, struct naming *naming)
{
	array_for_each(routine, &reader->routines) {
		if (!naming->note.identity ||
		    jvm_number(reader, routine->variable, 8) != naming->note.identity)
			continue;
		snprintf(naming->stub, sizeof(naming->stub), "%s",
			 routine->name + (*routine->name == '_'));
		return;
	}
	jvm_string(reader, naming->note.subject, naming->stub, sizeof(naming->stub));
}

void jvm_name_frames(void *job)
{
	struct jvm_reader *reader = job;

	if (reader->method_bytes > MOST_METHOD_BYTES / 2)
		jvm_forget_methods(reader);
	reader->places.count = 0;
	array_for_each(naming, &reader->namings) {
		const struct jvm_note *note = &naming->note;
		bool named = false;

		naming->first_place = reader->places.count;
		if (note->kind == JVM_INTERPRETED)
			named = add_place(reader, method_at(reader, note->subject, note->identity),
					  note->position);
		else if (note->kind == JVM_COMPILED)
			named = name_compiled(reader, note);
		else if (note->kind == JVM_STUB)
			name_stub(reader, naming);
		naming->place_count = named ? reader->places.count - naming->first_place : 0;
	}
	jvm_forget_memory(reader);
	array_for_each(naming, &reader->namings)
		if (naming->note.kind == JVM_COMPILED && !read_nmethod(reader, &naming->note))
			naming->place_count = 0;
}
