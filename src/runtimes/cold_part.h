/*
 * Compilers move a function's rarely run blocks elsewhere, and stripping drops their symbol. For
 * workers alone.
 */
#pragma once

#include "binary/binary.h"

/* Empty unless the function is large and has such a part. */
struct range cold_part_of(const struct binary *binary, struct range function);
