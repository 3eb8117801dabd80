/* What every file needs: short integer types, cleanup on scope exit, and memory that is there. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define printf_like(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define cleanup(function) __attribute__((cleanup(function)))
#define auto_free cleanup(free_at)
#define auto_close cleanup(close_at)
#define auto_fclose cleanup(fclose_at)

static inline void free_at(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_at(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* For streams that are read. A written one needs its fclose checked. */
static inline void fclose_at(FILE **file)
{
	if (*file)
		fclose(*file);
}

/* Moves a descriptor out of an auto_close variable. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* These abort when memory runs out, so bound any size that comes from input. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) printf_like(1) __attribute__((returns_nonnull));
