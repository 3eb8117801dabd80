/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what a task had in its registers when it entered the kernel. */
#pragma once

#include "state.bpf.h"

#ifdef ARCH_X86_64

#define USER_CODE_SEGMENT_32 0x23
#define SAMPLED_PC_SLOT 16 /* in a perf event's context */

static __always_inline void read_registers(const struct pt_regs *from, struct registers *to)
{
	__u64 *values = to->values;

	values[0] = from->ax, values[1] = from->dx, values[2] = from->cx, values[3] = from->bx;
	values[4] = from->si, values[5] = from->di, values[6] = from->bp, values[7] = from->sp;
	values[8] = from->r8, values[9] = from->r9, values[10] = from->r10, values[11] = from->r11;
	values[12] = from->r12, values[13] = from->r13, values[14] = from->r14;
	values[15] = from->r15;
	to->pc = from->ip;
}

#define is_32_bit(from) ((__u16)(from)->cs == USER_CODE_SEGMENT_32)
#define syscall_number(from) ((from)->orig_ax)
#define first_argument(from) ((from)->di)
#define second_argument(from) ((from)->si)
#define third_argument(from) ((from)->dx)
#define thread_pointer(task) ((task)->thread.fsbase)

#else

#define PSTATE_32_BIT 0x10
#define SAMPLED_PC_SLOT 32

/* The general registers, the stack pointer and the pc lie in DWARF's order. */
static __always_inline void read_registers(const struct pt_regs *from, struct registers *to)
{
	bpf_core_read(to->values, sizeof(to->values), &from->regs);
	to->pc = from->pc;
}

#define is_32_bit(from) ((from)->pstate & PSTATE_32_BIT)
#define syscall_number(from) ((from)->syscallno)
#define first_argument(from) ((from)->orig_x0)
#define second_argument(from) ((from)->regs[1])
#define third_argument(from) ((from)->regs[2])
#define thread_pointer(task) ((task)->thread.uw.tp_value)

#endif

#define FUTEX_OPERATION_MASK 0x7f
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define MUTEX_CONTENDED 2

static __always_inline void note_futex(const struct pt_regs *from, struct stack_record *record)
{
	__u32 operation = second_argument(from) & FUTEX_OPERATION_MASK;

	if (syscall_number(from) != FUTEX_SYSCALL ||
	    (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET &&
	     operation != FUTEX_LOCK_PI))
		return;
	record->futex = first_argument(from);
	record->futex_is_mutex =
		operation == FUTEX_LOCK_PI ||
		(operation == FUTEX_WAIT && (__u32)third_argument(from) == MUTEX_CONTENDED);
}

/* Sets the record's end: WALK_UNFINISHED if there is a user stack to walk from the registers. */
static __always_inline void begin_user_stack(struct task_struct *task, bool in_exec,
					     struct stack_record *record,
					     struct registers *registers)
{
	struct pt_regs *from = (struct pt_regs *)bpf_task_pt_regs(task);

	record->end = WALK_NOTHING;
	/* In an exec the registers are the old program's until the very end. */
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER) || in_exec ||
	    !task->mm->end_code)
		return;
	read_registers(from, registers);
	registers->interrupted = true;
	registers->known = is_32_bit(from) ? 0 : ALL_REGISTERS;
	record->end = WALK_UNFINISHED;
	if (registers->known)
		note_futex(from, record);
}
