/* Runs commands for a test. Everything here lasts until the test's process exits. */
#pragma once

#include "base/base.h"

#define BPROF BUILD_DIR "/bprof"
#define WORKLOADS BUILD_DIR "/workloads"

struct outcome {
	int status; /* as the shell gives it */
	char *out, *err;
};

/* The test's own empty folder, which any user may enter. Commands run in it. */
const char *scratch_folder(void);

/* Runs a bash command with $BPROF and $W (the workloads' folder) set. */
struct outcome shell(const char *format, ...) printf_like(1);

/* The same, but fails the test unless the status is 0. Returns the standard output. */
char *shell_ok(const char *format, ...) printf_like(1);

/* A file's contents; a relative path is in the scratch folder. */
char *slurp(const char *path);
