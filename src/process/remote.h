/* Reads another process's memory, with a deadline. The process runs on, so it may be changing. */
#pragma once

#include "process/code_file.h"

/* Returns how many bytes could be read. After one hang, that process is not read again. */
size_t remote_read(struct errands *errands, struct code_user *user, u32 tid, u64 address, void *out,
		   size_t size);
