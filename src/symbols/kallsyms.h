/*
 * The kernel's function names, from /proc/kallsyms or a saved copy. Used by one thread at a
 * time.
 */
#pragma once

#include "base/error.h"

struct kernel_symbol {
	u64 start;
	const char *name;
	const char *module; /* such as "ext4" or "bpf"; NULL in the kernel proper */
};

struct kallsyms;

int kallsyms_load(const char *path, struct kallsyms **out, struct error *error);
/* The same from text in memory. Fails with -EINVAL if no line of it is a symbol. */
int kallsyms_parse(const void *text, size_t size, struct kallsyms **out);
void kallsyms_destroy(struct kallsyms *kallsyms);

/* Whether the file gave every address as zero. Nothing is then found. */
bool kallsyms_hidden(const struct kallsyms *kallsyms);

/* BPF programs come and go while the profile runs. Adding replaces what it overlaps. */
void kallsyms_add_program(struct kallsyms *kallsyms, u64 start, u64 size, const char *name);
void kallsyms_remove_program(struct kallsyms *kallsyms, u64 start);

/* The strings are borrowed until the table next changes. */
bool kallsyms_find(const struct kallsyms *kallsyms, u64 address, struct kernel_symbol *out);
