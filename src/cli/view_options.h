/* The mode and the filters as command-line options. */
#pragma once

#include <argp.h>

/* An option group whose input is a struct view. */
extern const struct argp view_argp;
