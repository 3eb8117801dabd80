/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adds a word to a hash. Shared by BPF and user space. */
#pragma once

#include <linux/types.h>

static inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}
