/* Compresses an output in memory. */
#pragma once

#include "base/array.h"

/* The caller frees the result. */
byte_array gzip_bytes(const byte_array *plain);
