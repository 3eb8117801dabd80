/*
 * Source lines and inlined calls, from DWARF. A unit is read when an address in it is first asked
 * about. For workers only.
 */
#pragma once

#include "symbols/debug_files.h"

struct debug_info;

/* Borrows `file`. NULL if its DWARF cannot be read. */
struct debug_info *debug_info_open(const struct found_file *file, const struct search *search);
void debug_info_close(struct debug_info *info);

/* Whether a file that it has read since `file` was overwritten. */
bool debug_info_is_stale(const struct debug_info *info);

/* Appends the places at an address, innermost first, if any. Their strings last as `info` does. */
void debug_info_find(struct debug_info *info, const struct search *search, u64 address,
		     place_list *out);
