/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every kind of step asks of a frame's registers. Shared by BPF and user space. */
#pragma once

#include "records.h"

/* A return address may be the first byte of another function, so look just before it. */
static inline __u64 lookup_address(const struct registers *registers)
{
	return registers->pc - !registers->interrupted;
}

static inline bool get_register(const struct registers *registers, __u64 number, __u64 *value)
{
	number &= REG_COUNT - 1;
	*value = registers->values[number];
	return registers->known >> number & 1;
}
