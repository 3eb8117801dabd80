/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds out what a HotSpot JVM has at an address, for BPF and user space alike. The includer
 * defines read_jvm().
 */
#pragma once

#include "hotspot.h"
#include "lessons.h"

/* The verifier checks a global function once, however many paths lead to it. Only 8 may nest. */
#ifdef __bpf__
#define verified_once __noinline
#define inlined static __always_inline
#define MAX_SEGMENT_HOPS 24
#else
#define verified_once static inline
#define inlined static inline
#define MAX_SEGMENT_HOPS 4096
#endif

#define SEGMENTS_AT_ONCE 256
#define FREE_SEGMENT 0xff
#define LARGEST_JVM_FRAME (1 << 20)
/* A symbol starts with a random hash, and then a count of references, which changes. */
#define SYMBOL_CONSTANT_BITS 0xffffffffffff0000ULL

static bool read_jvm(const struct jvm_walk *walk, __u64 address, void *out, __u32 size);

static inline bool read_jvm_word(const struct jvm_walk *walk, __u64 address, __u64 *word)
{
	return read_jvm(walk, address, word, sizeof(*word));
}

static inline bool read_header(struct jvm_walk *walk, __u64 address, __u64 size)
{
	return read_jvm(walk, address, walk->header, size % JVM_HEADER_SIZE);
}

/* Cast it to the field's width. */
static inline __u64 header_field(const struct jvm_walk *walk, __u64 offset)
{
	typedef __u64 unaligned __attribute__((aligned(1), may_alias));
	const __u8 *field = &walk->header[offset % JVM_HEADER_SIZE];

#ifdef __bpf__ /* where clang would load the bytes one by one */
	return *(const __u64 *)field;
#endif
	return *(const unaligned *)field;
}

/* Sets the block of the walk's blob. Heaps ascend, and those that are not in use start last. */
verified_once int find_block(struct jvm_walk *walk, __u64 address)
{
	if (!walk)
		return false;

	const struct jvm_heap *heaps = walk->lesson.heaps;
	__u64 index =
		if_at_most(heaps[1].start, address, 1) + if_at_most(heaps[2].start, address, 1);

	opaque(index);
	if (index >= MAX_CODE_HEAPS || address - heaps[index].start >= heaps[index].size)
		return false;

	const struct jvm_heap *heap = &heaps[index];
	__u64 bits = heap->segment_bits % 64, segment = (address - heap->start) >> bits;

	__u64 in_hand = ~0ULL;

	for (int i = 0; i < MAX_SEGMENT_HOPS; i++) {
		__u64 at = heap->segment_map + segment;

		if (at / SEGMENTS_AT_ONCE != in_hand &&
		    !read_header(walk, at - at % SEGMENTS_AT_ONCE, SEGMENTS_AT_ONCE))
			return false;
		in_hand = at / SEGMENTS_AT_ONCE;

		__u8 hop = walk->header[at % SEGMENTS_AT_ONCE];

		if (hop == FREE_SEGMENT)
			return false;
		if (!hop) {
			walk->blob.block = heap->start + (segment << bits);
			return true;
		}
		segment -= hop;
	}
	return false;
}

/* Fills in the rest of the walk's blob from its block, and leaves its fields in the header. */
verified_once int read_blob(struct jvm_walk *walk)
{
	if (!walk || !read_header(walk, walk->blob.block, walk->lesson.fields.blob_span))
		return false;

	const struct jvm_fields *fields = &walk->lesson.fields;
	struct jvm_blob *blob = &walk->blob;
	__u64 words = (__u32)header_field(walk, fields->blob_frame_size);

	blob->name = header_field(walk, fields->blob_name);
	blob->code_begin = header_field(walk, fields->blob_code_begin);
	blob->code_size = header_field(walk, fields->blob_code_end) - blob->code_begin;
	blob->frame_size = if_at_most(words, LARGEST_JVM_FRAME / 8, 8 * words);
	blob->frame_complete = header_field(walk, fields->blob_frame_complete);
	blob->is_method =
		(__u32)header_field(walk, fields->blob_header_size) == fields->nmethod_size;
	blob->is_native = !(__u8)header_field(walk, fields->compile_level);
	blob->deopt_handler = header_field(walk, fields->deopt_handler);
	blob->deopt_mh_handler = header_field(walk, fields->deopt_mh_handler);
	blob->original_pc = header_field(walk, fields->original_pc);
	blob->stubs = blob->block + fields->block_size + (__u32)header_field(walk, fields->stubs);
	blob->compile_id = header_field(walk, fields->compile_id);
	return (__u8)header_field(walk, fields->block_used);
}

/* Goes on from find_method(). The symbols' hashes tell it from a later method in the same place. */
verified_once int find_method_names(struct jvm_walk *walk)
{
	if (!walk)
		return false;

	const struct jvm_fields *fields = &walk->lesson.fields;
	struct jvm_method *method = &walk->method;
	__u64 name_slot = fields->pool_size + 8 * (__u16)header_field(walk, fields->name_index);
	__u64 holder, class_word, name_word;

	method->constants = header_field(walk, fields->constants);
	if (!read_jvm_word(walk, method->constants + fields->pool_holder, &holder) ||
	    !read_jvm_word(walk, holder + fields->class_name, &method->class_name) ||
	    !read_jvm_word(walk, method->constants + name_slot, &method->name) ||
	    !read_jvm_word(walk, method->class_name, &class_word) ||
	    !read_jvm_word(walk, method->name, &name_word))
		return false;
	method->fingerprint = mix(mix(method->code, method->code_size), method->class_name);
	method->fingerprint = mix(method->fingerprint, class_word & SYMBOL_CONSTANT_BITS);
	method->fingerprint = mix(method->fingerprint, method->name);
	method->fingerprint = mix(method->fingerprint, name_word & SYMBOL_CONSTANT_BITS);
	return true;
}

static inline bool is_archived(const struct jvm_lesson *lesson, __u64 method)
{
	return method - lesson->archive < lesson->archive_size;
}

/* Fills in the walk's method, and leaves the fields of its ConstMethod in the header. */
verified_once int find_method(struct jvm_walk *walk, __u64 address)
{
	if (!walk)
		return false;

	const struct jvm_fields *fields = &walk->lesson.fields;
	__u64 const_method;

	if (!read_jvm_word(walk, address + fields->const_method, &const_method) ||
	    !read_header(walk, const_method, fields->const_method_size))
		return false;
	walk->method.code = const_method + fields->const_method_size;
	walk->method.code_size = (__u16)header_field(walk, fields->code_size);
	walk->method.fingerprint = 0;
	return is_archived(&walk->lesson, address) || find_method_names(walk);
}

/*
 * As find_method(), less the header. A method that is running lasts until the next collection,
 * unless its class is redefined, which gives that a new constant pool cache.
 */
inlined bool recall_method(struct jvm_walk *walk, __u64 address, __u64 pool_cache)
{
	__u64 key = mix(mix(walk->era, address), pool_cache);
	struct jvm_known_method *known = &walk->known_methods[key % KNOWN_METHODS];
	struct jvm_method *method = &walk->method;

	if (walk->era && known->key == key) {
		method->fingerprint = known->fingerprint;
		method->code = known->code;
		method->code_size = known->code_size;
		return true;
	}
	if (!find_method(walk, address))
		return false;
	*known = (struct jvm_known_method){ key, method->fingerprint, method->code,
					    method->code_size };
	return true;
}
