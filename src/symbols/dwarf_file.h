/* A file's DWARF, opened for libdw. For workers only. */
#pragma once

#include <elfutils/libdw.h>

#include "base/array.h"

struct dwarf_file {
	Dwarf *dwarf;
	Elf *elf;
	int fd;
	ARRAY(void *) inflated;
};

/* `fd` stays the caller's. NULL if the file has no DWARF that can be read. */
struct dwarf_file *dwarf_file_open(int fd);
void dwarf_file_close(struct dwarf_file *file);

/*
 * libdw opens paths that it finds in a file, and cannot be given a descriptor for a split unit.
 * After this call no path is ever opened in this process: each attempt yields standard input,
 * which is /dev/null except during dwarf_split_unit.
 */
int forbid_opening_files(void);

/* Tells whether `fd` holds the other half of a skeleton unit. There is one try for each unit. */
bool dwarf_split_unit(Dwarf_Die *skeleton, int fd, Dwarf_Die *out);
