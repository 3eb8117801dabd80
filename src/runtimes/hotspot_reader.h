/*
 * Everything that reads a JVM's memory. A stack takes hundreds of small reads, any of which may
 * hang, so each job here runs whole as one errand, and the reader owns all that it touches.
 */
#pragma once

#include "base/table.h"
#include "bpf/hotspot.h"
#include "runtimes/hotspot_debug.h"

#define STACK_WINDOW (16 * KIB)
#define PIECE_SIZE (2 * KIB)
#define PIECE_COUNT 61

/* The tables that libjvm exports, and the variables that describe their rows. */
enum jvm_export {
	EXPORT_FIELDS,
	EXPORT_FIELD_STRIDE,
	EXPORT_FIELD_TYPE,
	EXPORT_FIELD_NAME,
	EXPORT_FIELD_OFFSET,
	EXPORT_FIELD_ADDRESS,
	EXPORT_TYPES,
	EXPORT_TYPE_STRIDE,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	EXPORT_CONSTANTS,
	EXPORT_CONSTANT_STRIDE,
	EXPORT_CONSTANT_NAME,
	EXPORT_CONSTANT_VALUE,
	EXPORT_COUNT,
};

extern const char *const jvm_export_names[EXPORT_COUNT];

/* What the tables say: offsets, sizes, constants, and the addresses of static fields. */
struct jvm_layout {
	u64 major_version, release;
	u64 heaps, array_length, array_data, heap_memory, heap_segment_map, heap_segment_bits;
	u64 space_start, space_end, block_size, block_header, block_used;
	u64 blob_name, blob_header_size, blob_frame_size, blob_frame_complete;
	u64 blob_code_begin, blob_code_end;
	u64 nmethod_size, method, deopt_handler, deopt_mh_handler, original_pc;
	u64 stubs, compile_id, compile_level, metadata, scopes, points, points_end;
	u64 point_size, point_pc, point_scope;
	u64 const_method, const_method_size, const_method_words, method_flags, has_lines;
	u64 constants, code_size, name_index, signature_index;
	u64 pool_size, pool_holder, source_index, class_name, symbol_length, symbol_body;
	u64 interpreter, queue_buffer, queue_limit, queue_end, codelet_size, codelet_description;
	u64 flags, flag_count, flag_size, flag_name, flag_address;
	u64 sender_sp_slot, call_sp_slot;
	u64 call_stub_return, archive_start, archive_end, java_heap, collections;
};

enum jvm_verdict {
	JVM_GONE,
	JVM_UNSUPPORTED,
	JVM_STARTING,
	JVM_READY,
};

struct stub_routine {
	u64 variable; /* that holds its address */
	char name[56];
};

struct java_method {
	char *function; /* "java.util.HashMap.get" */
	char *symbol;	/* "java/util/HashMap.get(Ljava/lang/Object;)Ljava/lang/Object;" */
	char *source;	/* "java/util/HashMap.java", or "" */
	line_table lines;
};

struct java_place {
	const struct java_method *method;
	u32 line;
};

struct naming {
	struct jvm_note note;
	/* The answer: no places and no stub if it is not known. */
	size_t first_place, place_count;
	char stub[64];
};

struct walked_frame {
	u64 address;
	struct jvm_note note;
};

struct jvm_reader {
	u32 pid;
	u64 exports[EXPORT_COUNT];
	/* Memory that this job has read: a system call costs more than copying a piece. */
	u64 piece_ends[PIECE_COUNT];
	u8 pieces[PIECE_COUNT][PIECE_SIZE];

	enum jvm_verdict verdict;
	char release[48]; /* "" if it does not say */
	bool without_zeros, has_sweeper, describes_every_pc;
	struct jvm_layout layout;
	ARRAY(struct stub_routine) routines;
	struct jvm_walk walk;

	struct registers registers;
	u64 window_start, window_size;
	u8 window[STACK_WINDOW];
	bool left_window, cut;
	ARRAY(struct walked_frame) frames;

	ARRAY(struct naming) namings;
	ARRAY(struct java_place) places; /* innermost first, valid until the next job */
	struct table methods, inlined_methods;
	size_t method_bytes;
	byte_array bytes;
};

/* The jobs, each of which takes a reader. */

/* From `pid` and `exports`, gives a verdict and the release. */
void jvm_read_tables(void *job);
/* Moves the verdict on from JVM_STARTING, with the walk's lesson, once the JVM has got that far. */
void jvm_read_lesson(void *job);
/* Steps `registers` through `frames` until they leave the code cache or the stack's window. */
void jvm_walk_frames(void *job);
/* Answers the namings. */
void jvm_name_frames(void *job);

void jvm_reader_destroy(void *job);

/* Call it before each job, and wherever what has been read must be read again. */
void jvm_forget_memory(struct jvm_reader *reader);

/* For the jobs. */
bool jvm_peek(struct jvm_reader *reader, u64 address, void *out, size_t size);
/* A number of up to 8 bytes, or 0. */
u64 jvm_number(struct jvm_reader *reader, u64 address, size_t size);
/* A C string, cut to fit, or "". */
void jvm_string(struct jvm_reader *reader, u64 address, char *out, size_t size);
/* Valid until the next call. Empty if it cannot all be read, or is larger than any real one. */
struct cursor jvm_bytes(struct jvm_reader *reader, u64 address, u64 size);
void jvm_forget_methods(struct jvm_reader *reader);
