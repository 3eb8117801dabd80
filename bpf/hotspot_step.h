/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One step through a frame in HotSpot's code cache on x86-64, for BPF and user space alike.
 *
 * A frame that has made a call is regular. One that was interrupted may be half built or half gone,
 * so each way out of it needs evidence, and without any the stack is cut. The includer defines
 * read_frames(), which reads the stack.
 */
#pragma once

#include "frame.h"
#include "hotspot_code.h"

enum jvm_step {
	JVM_STEPPED,
	JVM_CUT,
	JVM_UNREADABLE, /* the registers are untouched, and user space may do better */
};

/* What the interpreter keeps in registers, by DWARF number. */
#define REG_SCRATCH 0
#define REG_METHOD 3
#define REG_SENDER_SP 13 /* on entry, and from then on the bytecode pointer */

/* Around an interpreted frame's frame pointer. */
struct interpreted_frame {
	__u64 bytecode, locals, cache, profile, mirror, method;
	__u64 call_sp; /* while it is calling Java code, else 0 */
	__u64 sender_sp;
	__u64 fp, return_address;
};

/* Instructions, as little-endian numbers. */
#define PUSH_RBP 0x55
#define POP_RBP 0x5d
#define CALL_RELATIVE 0xe8
#define MOV_RBP_RSP 0xec8b48
#define SUB_RSP 0xec8148 /* the short form has one more bit */
#define SUB_RSP_MASK 0xfffdff
#define SAVE_RBP_NEAR 0x246c8948
#define SAVE_RBP_FAR 0x24ac8948
#define POP_RAX 0x58
#define JUMP_IF_EQUAL 0x840f
#define COMPARE_IN_METHOD 0x7b8348
#define LEA_R13 0x6c8d4c
#define MOV_R10 0xba49
#define CALL_R10 0xd2ff41

#define CALL_STUB_REACH 64
#define LARGEST_ARGUMENTS 4096
#define MAX_STUB_PUSHES 6
#define ENTRY_BARRIER_MARK (~0ULL) /* which that stub pushes before it makes its frame */

static bool read_frames(const struct jvm_walk *walk, __u64 address, void *out, __u32 size);

static inline bool has_frame_pointer(const struct registers *registers)
{
	__u64 fp;

	return get_register(registers, REG_FP, &fp) && !(fp & 7) &&
	       fp - registers->values[REG_SP] < LARGEST_JVM_FRAME;
}

/* Leaves the frame pointer as it is. Java code is only ever called from the code cache. */
verified_once int return_to(struct jvm_walk *walk, struct registers *registers, __u64 pc, __u64 sp)
{
	if (!walk || !registers || sp - registers->values[REG_SP] > LARGEST_JVM_FRAME)
		return JVM_CUT;
	if (walk->note.kind <= JVM_COMPILED && !in_code_cache(&walk->lesson, pc))
		return JVM_CUT;
	registers->pc = pc;
	registers->values[REG_SP] = sp;
	registers->known = 1U << REG_SP | (registers->known & 1U << REG_FP);
	registers->interrupted = false;
	return JVM_STEPPED;
}

/* For a frame that ends in the caller's frame pointer and the return address. */
verified_once int leave_frame(struct jvm_walk *walk, struct registers *registers, __u64 end)
{
	__u64 saved[2];

	if (!walk || !registers || !read_frames(walk, end - sizeof(saved), saved, sizeof(saved)))
		return JVM_CUT;
	registers->values[REG_FP] = saved[0];
	registers->known |= 1U << REG_FP;
	return return_to(walk, registers, saved[1], end);
}

/* For code that has saved nothing that matters. */
static inline int leave_frameless(struct jvm_walk *walk, struct registers *registers, __u64 end)
{
	__u64 pc;

	return read_frames(walk, end - 8, &pc, 8) ? return_to(walk, registers, pc, end) : JVM_CUT;
}

static inline void note_method(struct jvm_walk *walk, __u64 method, __u64 bytecode_index)
{
	walk->note.kind = JVM_INTERPRETED;
	walk->note.subject = method;
	walk->note.identity = walk->method.fingerprint;
	walk->note.position = bytecode_index;
}

verified_once int step_interpreted(struct jvm_walk *walk, struct registers *registers)
{
	struct interpreted_frame frame;

	if (!walk || !registers || !has_frame_pointer(registers) ||
	    !read_frames(walk,
			 registers->values[REG_FP] -
				 __builtin_offsetof(struct interpreted_frame, fp),
			 &frame, sizeof(frame)))
		return JVM_CUT;

	/*
	 * A method on its way out has restored the frame pointer, which past compiled callers leads
	 * to a frame much further up. That one is in a call, and not one that starts here.
	 */
	if (frame.call_sp && registers->pc >= walk->lesson.returns_end && registers->interrupted &&
	    frame.call_sp - registers->values[REG_SP] > 8 &&
	    frame.call_sp != registers->values[REG_METHOD])
		return JVM_CUT;
	if (frame.call_sp && registers->pc < walk->lesson.entries_start &&
	    registers->pc >= walk->lesson.returns_end)
		return JVM_CUT;
	if (!recall_method(walk, frame.method, frame.cache))
		return JVM_UNREADABLE;

	__u64 index = registers->values[REG_SENDER_SP] - walk->method.code;

	if (!registers->interrupted || index >= walk->method.code_size)
		index = walk->method.code_size ? frame.bytecode - walk->method.code : 0;
	if (index > walk->method.code_size)
		return JVM_CUT;
	note_method(walk, frame.method, index);
	registers->values[REG_FP] = frame.fp;
	return return_to(walk, registers, frame.return_address, frame.sender_sp);
}

/* Other entries, such as Math.sin's, never build a frame, and do not say where they are. */
inlined int step_method_entry(struct jvm_walk *walk, struct registers *registers)
{
	const struct jvm_method_entry *entries = walk->lesson.entries;
	__u64 pc = registers->pc, *values = registers->values, index = 0;

	for (int i = 1; i < MAX_METHOD_ENTRIES; i++)
		index += if_at_most(entries[i].start, pc, 1);
	opaque(index);
	if (index >= MAX_METHOD_ENTRIES || pc < entries[index].start || pc >= entries[index].end)
		return JVM_CUT;
	if (pc >= entries[index].has_frame)
		return step_interpreted(walk, registers);
	if (!registers->interrupted)
		return JVM_CUT;
	if (!find_method(walk, values[REG_METHOD]))
		return JVM_UNREADABLE;
	note_method(walk, values[REG_METHOD], 0);

	__u64 saved[3] = { values[REG_SENDER_SP], values[REG_FP], values[REG_SCRATCH] };

	if (pc <= entries[index].pops_return_address) {
		if (!read_frames(walk, values[REG_SP], &saved[2], 8))
			return JVM_CUT;
	} else if (pc > entries[index].sets_frame_pointer) {
		if (!read_frames(walk, values[REG_FP] - 8, saved, sizeof(saved)))
			return JVM_CUT;
		if (values[REG_SP] == values[REG_FP])
			saved[0] = values[REG_SENDER_SP];
	}
	values[REG_FP] = saved[1];
	return return_to(walk, registers, saved[2], saved[0]);
}

/*
 * Compiled code keeps the stack aligned to 16 bytes while it has a frame, so where it is not, only
 * the return address is on it. That covers entry checks, returns, polls and jumps to stubs.
 */
verified_once int step_interrupted_method(struct jvm_walk *walk, struct registers *registers)
{
	if (!walk || !registers)
		return JVM_CUT;

	__u64 sp = registers->values[REG_SP], end = sp + walk->blob.frame_size;
	__u32 code[2];

	if (sp & 8) {
		/* The method has called one of its own stubs, on the way to the interpreter. */
		if (registers->pc >= walk->blob.stubs && !walk->blob.is_native)
			walk->note = (struct jvm_note){ .kind = JVM_CALL_STUB };
		return leave_frameless(walk, registers, sp + 8);
	}
	if (!read_jvm(walk, registers->pc - sizeof(code[0]), code, sizeof(code)))
		return JVM_UNREADABLE;

	__u32 before = code[0], next = code[1];
	bool has_pushed = before >> 24 == PUSH_RBP || before >> 8 == MOV_RBP_RSP;

	if ((__u8)next == POP_RBP ||
	    (has_pushed && ((next & SUB_RSP_MASK) == SUB_RSP || (next & 0xffffff) == MOV_RBP_RSP)))
		return leave_frame(walk, registers, sp + 16);
	if (walk->note.position < walk->blob.frame_complete &&
	    (next == SAVE_RBP_NEAR || next == SAVE_RBP_FAR))
		return leave_frameless(walk, registers, end);
	return walk->blob.frame_size ? leave_frame(walk, registers, end) : JVM_CUT;
}

inlined int step_compiled(struct jvm_walk *walk, struct registers *registers)
{
	const struct jvm_blob *blob = &walk->blob;
	__u64 pc = registers->pc, sp = registers->values[REG_SP];

	/* A frame that awaits deoptimisation has had its return address moved. */
	if ((pc == blob->deopt_handler || pc == blob->deopt_mh_handler) && !blob->is_native &&
	    !read_frames(walk, sp + blob->original_pc, &pc, 8))
		return JVM_CUT;
	if (pc - blob->code_begin > blob->code_size)
		return JVM_CUT;
	walk->note.kind = JVM_COMPILED;
	walk->note.subject = blob->block;
	walk->note.identity = blob->compile_id;
	walk->note.position = pc - blob->code_begin;
	walk->note.interrupted = registers->interrupted;
	if (registers->interrupted)
		return step_interrupted_method(walk, registers);
	/* A native method's wrapper pushes its arguments around a slow lock. */
	if (blob->is_native && has_frame_pointer(registers))
		return leave_frame(walk, registers, registers->values[REG_FP] + 16);
	return blob->frame_size ? leave_frame(walk, registers, sp + blob->frame_size) : JVM_CUT;
}

/* Whether the word below `end` follows a call into the walk's blob. If so, notes the target. */
verified_once int returns_from_blob(struct jvm_walk *walk, __u64 end)
{
	__u64 pc, code[2];

	if (!walk || !read_frames(walk, end - 8, &pc, 8) || !in_code_cache(&walk->lesson, pc) ||
	    !read_jvm(walk, pc - sizeof(code), code, sizeof(code)))
		return false;

	__u64 target = pc + (__s32)(code[1] >> 32);

	if (code[1] >> 40 == CALL_R10 && (__u16)(code[0] >> 24) == MOV_R10)
		target = code[0] >> 40 | code[1] << 24;
	else if ((__u8)(code[1] >> 24) != CALL_RELATIVE)
		return false;
	if (target - walk->blob.code_begin >= walk->blob.code_size)
		return false;
	walk->note.identity = target;
	return true;
}

/* The adapter to the interpreter asks whether the method has been compiled, and then moves. */
static inline bool has_yet_to_move(const struct jvm_walk *walk, __u64 pc)
{
	__u32 next = 0;

	read_jvm(walk, pc, &next, 3);
	return next == COMPARE_IN_METHOD || (__u16)next == JUMP_IF_EQUAL || next == LEA_R13 ||
	       (__u8)next == POP_RAX;
}

/*
 * An adapter may move the return address, by way of rax, to make room for arguments. That matters
 * only to a compiled caller, whose stack pointer it first puts in r13.
 */
verified_once int step_adapter(struct jvm_walk *walk, struct registers *registers)
{
	__u64 pc;

	if (!walk || !registers || !read_frames(walk, registers->values[REG_SP], &pc, 8) ||
	    !in_code_cache(&walk->lesson, pc))
		return JVM_CUT;

	__u64 sp = registers->values[REG_SP] + 8, sender_sp = registers->values[REG_SENDER_SP];
	__u64 scratch = registers->values[REG_SCRATCH];

	if (has_yet_to_move(walk, registers->pc))
		return return_to(walk, registers, pc, sp);
	if (pc == scratch && sender_sp - sp <= LARGEST_ARGUMENTS)
		return return_to(walk, registers, pc, sender_sp);
	if (pc != scratch && in_code_cache(&walk->lesson, scratch))
		return JVM_CUT;
	/* Otherwise r13 may be left over from an earlier call. */
	if (sender_sp == sp || sender_sp - sp > LARGEST_ARGUMENTS ||
	    (pc >= walk->lesson.interpreter && pc < walk->lesson.returns_end))
		return return_to(walk, registers, pc, sp);
	return JVM_CUT;
}

/* For a stub of which nothing is known: looks for the call that led to it. */
verified_once int step_by_call(struct jvm_walk *walk, struct registers *registers)
{
	if (!walk || !registers)
		return JVM_CUT;

	__u64 sp = registers->values[REG_SP], fp = registers->values[REG_FP];
	__u64 frame_end = sp + walk->blob.frame_size, saved[2];

	if (has_frame_pointer(registers)) {
		if (fp + 16 == frame_end || returns_from_blob(walk, fp + 16))
			return leave_frame(walk, registers, fp + 16);
		if (read_frames(walk, fp, saved, sizeof(saved)) && saved[1] == ENTRY_BARRIER_MARK &&
		    returns_from_blob(walk, fp + 24)) {
			registers->values[REG_FP] = saved[0];
			return leave_frameless(walk, registers, fp + 24);
		}
	}
	if (frame_end != sp && returns_from_blob(walk, frame_end))
		return leave_frame(walk, registers, frame_end);
	for (__u64 end = 8; end <= 8 + 8 * MAX_STUB_PUSHES; end += 8)
		if (returns_from_blob(walk, sp + end))
			return leave_frameless(walk, registers, sp + end);
	return JVM_CUT;
}

/* The first 8 bytes of a name, as one number. */
static inline __u64 name_of(const char *name)
{
	__u64 number;

	__builtin_memcpy(&number, name, sizeof(number));
	return number;
}

static inline bool never_pushes(__u64 name)
{
	return name == name_of("vtable chunks") || name == name_of("InlineCacheBuffer") ||
	       name == name_of("flush_icache_stub") || name == name_of("jni_fast_Get") ||
	       name == name_of("native signature handlers");
}

inlined int step_stub(struct jvm_walk *walk, struct registers *registers)
{
	__u64 sp = registers->values[REG_SP], name;

	if (!read_jvm_word(walk, walk->blob.name, &name))
		return JVM_UNREADABLE;
	walk->note.kind = JVM_STUB;
	walk->note.subject = walk->blob.name;
	if (registers->interrupted) {
		if (name == name_of("I2C/C2I adapters") || name == name_of("MethodHandles"))
			return step_adapter(walk, registers);
		if (never_pushes(name))
			return leave_frameless(walk, registers, sp + 8);
	} else if (name == name_of("unwind_exception")) {
		/* It stands in for the frame that threw, and aligns the stack for its one call. */
		return leave_frameless(walk, registers, sp + 16);
	} else if (walk->blob.frame_size) {
		if (leave_frame(walk, registers, sp + walk->blob.frame_size) != JVM_STEPPED)
			return JVM_CUT;
		/* Deoptimisation calls in with interpreted frames that are not filled in yet. */
		if (registers->pc >= walk->lesson.returns_end &&
		    registers->pc < walk->lesson.interpreter_end)
			return JVM_CUT;
		return in_code_cache(&walk->lesson, registers->pc) ? JVM_STEPPED : JVM_CUT;
	}

	int outcome = step_by_call(walk, registers);

	if (name == name_of("slow_subtype_check")) /* whose caller has pushed two arguments */
		registers->values[REG_SP] += 16;
	return outcome;
}

/* Describes the frame in the walk's note, and turns its registers into its caller's. */
inlined int step_jvm(struct jvm_walk *walk, struct registers *registers)
{
	const struct jvm_lesson *lesson = &walk->lesson;
	__u64 pc = registers->pc;

	walk->note = (struct jvm_note){ .kind = JVM_UNKNOWN };
	if (pc >= lesson->entries_start && pc < lesson->entries_end)
		return step_method_entry(walk, registers);
	if (in_interpreter(lesson, pc))
		return step_interpreted(walk, registers);
	if (pc - lesson->call_stub_return + CALL_STUB_REACH < 2 * CALL_STUB_REACH) {
		walk->note.kind = JVM_CALL_STUB;
		return has_frame_pointer(registers) ?
			       leave_frame(walk, registers, registers->values[REG_FP] + 16) :
			       JVM_CUT;
	}
	if (!find_block(walk, lookup_address(registers)) || !read_blob(walk))
		return JVM_UNREADABLE;
	return walk->blob.is_method ? step_compiled(walk, registers) : step_stub(walk, registers);
}
