// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The BPF programs, as one object. Their names start with bprof_, which is how their frames are
 * told. */
#include "census.bpf.h"
#include "lifetime.bpf.h"
#include "sample.bpf.h"
#include "switch.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
