/*
 * An ELF file, which may be hostile. Everything in this folder is for workers alone: the file is
 * mapped, so one that is cut short raises SIGBUS. Used by one thread. What a call returns is
 * borrowed from the binary. An address is one that the file's own headers use, before any load
 * bias.
 */
#pragma once

#include <gelf.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/sorted.h"

/* Addresses from `start` up to, but not including, `end`. */
struct range {
	u64 start, end;
};

static inline bool range_has(struct range range, u64 address)
{
	return range.start <= address && address < range.end;
}

static inline u64 range_size(struct range range)
{
	return range.start < range.end ? range.end - range.start : 0;
}

static inline struct range range_overlap(struct range a, struct range b)
{
	return (struct range){ MAX(a.start, b.start), MIN(a.end, b.end) };
}

struct binary {
	Elf *elf;
	GElf_Ehdr header;
	struct cursor image; /* the whole file */
	ARRAY(GElf_Phdr) segments;
};

struct section {
	Elf_Scn *handle; /* NULL if there is no such section */
	GElf_Shdr header;
};

/* The descriptor is not needed after the call. Fails with -ENOEXEC. */
int binary_open(int fd, struct binary **out);
void binary_close(struct binary *binary);

/* Whether it is 64-bit code for the architecture that bprof was built for. */
bool binary_is_native(const struct binary *binary);

/* The first program header of a type, or NULL. */
const GElf_Phdr *binary_segment(const struct binary *binary, u32 type);

/* These two fail for what is not loaded from the file. */
bool binary_address_of(const struct binary *binary, u64 offset, u64 *address);
bool binary_offset_of(const struct binary *binary, u64 address, u64 *offset);

/* The bytes from an address to the end of its segment, or a failed cursor. */
struct cursor binary_bytes_at(const struct binary *binary, u64 address);

/* Moves to the next section, starting from a zeroed one. */
bool binary_next_section(const struct binary *binary, struct section *section);
struct section binary_section(const struct binary *binary, const char *name);
const char *binary_section_name(const struct binary *binary, const struct section *section);

/* Inflated if need be. Empty for a section that is missing or has no bytes in the file. */
struct cursor section_bytes(const struct section *section);

static inline struct range section_range(const struct section *section)
{
	return (struct range){ section->header.sh_addr,
			       section->header.sh_addr + section->header.sh_size };
}

struct relocations {
	struct section section;
	struct cursor left;
};

/* Moves to the next dynamic relocation of a 64-bit file, starting from a zeroed walk. */
bool binary_next_relocation(const struct binary *binary, struct relocations *walk, Elf64_Rela *out);

/* The GNU build id; empty if there is none. */
struct cursor binary_build_id(const struct binary *binary);
