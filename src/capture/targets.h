/* Checks that the targets exist, and puts them in the form that BPF looks up. */
#pragma once

#include "bpf/records.h"
#include "capture/options.h"

typedef ARRAY(struct target_key) target_keys;

int targets_resolve(const struct targets *targets, target_keys *out, struct error *error);
