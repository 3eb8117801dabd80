/*
 * A function that can fail returns a negative errno. Where the user should hear of it, it also
 * fills in an error: what failed, why, and what to do. Only the command line prints it.
 */
#pragma once

#include "base/base.h"

struct error {
	char message[1024];
};

void error_set(struct error *error, const char *format, ...) printf_like(2);

/* Sets the message, in which %m is the text for `code`, and yields -code. */
#define fail(error, code, ...)                 \
	({                                     \
		int code_ = (code);            \
		errno = code_;                 \
		error_set(error, __VA_ARGS__); \
		code_ > 0 ? -code_ : -EIO;     \
	})
