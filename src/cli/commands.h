/* Each command is a main function. Its argv[0] is "bprof COMMAND". */
#pragma once

#include "base/error.h"

#define EXIT_USAGE 2

int oncpu_main(int argc, char **argv);
int offcpu_main(int argc, char **argv);
int mixed_main(int argc, char **argv);
