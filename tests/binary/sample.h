/* The binaries that build.mk makes. */
#pragma once

#include <criterion/criterion.h>
#include <fcntl.h>

#include "binary/binary.h"
#include "support/shell.h"

#define SAMPLES BUILD_DIR "/samples"

#define LINKED_BY(linker)                                                                     \
	SAMPLES "/" linker "-pie", SAMPLES "/" linker "-fixed", SAMPLES "/" linker "-static", \
		SAMPLES "/" linker "-shared"
#define LINKED_SAMPLES                                                            \
	LINKED_BY("bfd"), LINKED_BY("gold"), LINKED_BY("lld"), LINKED_BY("mold"), \
		SAMPLES "/bfd-ibt", SAMPLES "/arm64"

static inline char *next_line(char **text)
{
	return strtok_r(NULL, "\n", text);
}

static inline struct binary *open_path(const char *path)
{
	auto_close int fd = open(path, O_RDONLY);
	struct binary *binary;

	cr_assert(!binary_open(fd, &binary), "%s", path);
	return binary;
}

/* As nm has it. */
static inline u64 address_of(const char *path, const char *symbol)
{
	u64 address = strtoull(shell_ok("llvm-nm %s | awk '$3 == \"%s\"'", path, symbol), NULL, 16);

	cr_assert(address, "%s has no %s", path, symbol);
	return address;
}
