/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What unwinding needs to know of each architecture. Shared by BPF and user space. */
#pragma once

#include <linux/types.h>

/*
 * REG_BASE is the one callee-saved register, besides the frame pointer, that real code bases a
 * frame on while it calls out: the lazy resolver does.
 */
#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
#define ARCH_X86_64 1
#define REG_RESULT 0
#define REG_BASE 3
#define REG_FP 6
#define REG_SP 7
#define REG_COUNT 16
#define CODE_ADDRESS_MASK (~0ULL)
#define FUTEX_SYSCALL 202
/* In a ucontext: where its registers start, and the slot of each by DWARF number, a nibble each. */
#define UCONTEXT_REGISTERS 40
#define UCONTEXT_SLOT(number) (0x76543210fa89becdULL >> 4 * (number)&15)
#define UCONTEXT_PC_SLOT 16
#elif defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define ARCH_ARM64 1
#define REG_RESULT 0
#define REG_BASE 19
#define REG_FP 29
#define REG_LINK 30
#define REG_SP 31
#define REG_COUNT 32
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1) /* the rest may hold a pointer signature */
#define FUTEX_SYSCALL 98
#define UCONTEXT_REGISTERS 184
#define UCONTEXT_SLOT(number) (number)
#define UCONTEXT_PC_SLOT 32
#else
#error "bprof runs on x86-64 and arm64"
#endif

/* Where a ucontext describes the alternate signal stack. */
#define UCONTEXT_ALTERNATE_STACK 16
