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
#elif defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define ARCH_ARM64 1
#define REG_RESULT 0
#define REG_BASE 19
#define REG_FP 29
#define REG_LINK 30
#define REG_SP 31
#define REG_COUNT 32
#else
#error "bprof runs on x86-64 and arm64"
#endif
