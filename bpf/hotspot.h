/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What user space teaches BPF about a HotSpot JVM, and what BPF notes about its frames. */
#pragma once

#include "mix.h"
#include "records.h"

#define MAX_JVMS 4096
#define MAX_CODE_HEAPS 3
#define MAX_METHOD_ENTRIES 4
#define KNOWN_METHODS 512
/* A blob's block header and its fields, or a ConstMethod's, lie within this many bytes. */
#define JVM_HEADER_SIZE 512

/* Offsets in the JVM's structures. A blob's count from the heap block that holds it. */
struct jvm_fields {
	__u32 block_size, block_used, blob_name, blob_header_size, blob_frame_size,
		blob_frame_complete;
	__u32 blob_code_begin, blob_code_end;
	__u32 deopt_handler, deopt_mh_handler, original_pc, stubs, compile_id, compile_level;
	__u32 nmethod_size, blob_span; /* the last is how much to read for all of those */
	__u32 const_method, constants, code_size, name_index, const_method_size;
	__u32 pool_holder, pool_size, class_name;
};

struct jvm_heap {
	__u64 start, size;
	__u64 segment_map; /* a byte for each segment: how far back to look for its block's start */
	__u64 segment_bits;
};

/* The interpreter's code that builds a method's frame, by the address of each stage. */
struct jvm_method_entry {
	__u64 start;
	__u64 pops_return_address, sets_frame_pointer, has_frame;
	__u64 end;
};

/* Keyed by image. None of it changes once the JVM has started. */
struct jvm_lesson {
	struct jvm_fields fields;
	struct jvm_heap heaps[MAX_CODE_HEAPS];
	__u64 code_cache, code_cache_size; /* which they divide among them */
	/* The interpreter, in ascending order. Java calls return to its first part. */
	__u64 interpreter, returns_end, entries_start, entries_end, interpreter_end;
	struct jvm_method_entry entries[MAX_METHOD_ENTRIES];
	__u64 call_stub_return;
	__u64 archive, archive_size; /* shared classes, which are never unloaded */
	__u64 collections;	     /* where their count is */
	bool counts_collections;     /* it rises before anything that was in use can be unloaded */
};

enum jvm_note_kind {
	JVM_INTERPRETED, /* a Method, its fingerprint, and a bytecode's index */
	JVM_COMPILED,	 /* a heap block, its compile id, and the pc's offset in its code */
	JVM_STUB,	 /* its blob's name, and the address that was called, if that is known */
	JVM_CALL_STUB,
	JVM_UNKNOWN,
	JVM_COLLECTIONS, /* no frame: how many there had been when BPF gave up, as the position */
};

/* There is one for each frame in the code cache. Notes are compared as bytes. */
struct jvm_note {
	__u64 subject, identity;
	__u32 position;
	__u16 kind;
	__u8 interrupted;
	__u8 late; /* the code cache was read some time after the stack was taken */
};

_Static_assert(sizeof(struct jvm_note) == sizeof(struct note), "a note is a note");

struct jvm_blob {
	__u64 block, name, code_begin, deopt_handler, deopt_mh_handler, stubs;
	__u64 frame_size; /* in bytes, with the return address; 0 if it has none, or does not say */
	__u32 code_size, frame_complete, original_pc, compile_id;
	bool is_method, is_native;
};

struct jvm_method {
	__u64 fingerprint;
	__u64 code, code_size;
	/* Not found for a method in the archive, unless asked for. */
	__u64 constants, class_name, name;
};

struct jvm_known_method {
	__u64 key; /* of its address and the era */
	__u64 fingerprint, code, code_size;
};

/* The room that a walk needs, which in BPF must be in a map. */
struct jvm_walk {
	struct jvm_lesson lesson;
	struct jvm_blob blob;
	struct jvm_method method;
	struct jvm_note note;
	__u8 header[JVM_HEADER_SIZE + 8];
	__u32 workspace, collections; /* BPF's */
	__u64 era; /* stands for one JVM between two collections, if it is not 0 */
	struct jvm_known_method known_methods[KNOWN_METHODS];
};

static inline bool in_interpreter(const struct jvm_lesson *lesson, __u64 address)
{
	return address >= lesson->interpreter && address < lesson->interpreter_end;
}

static inline bool in_code_cache(const struct jvm_lesson *lesson, __u64 address)
{
	return address - lesson->code_cache < lesson->code_cache_size;
}
