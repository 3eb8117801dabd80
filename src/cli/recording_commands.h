/* The commands that read recordings. Each is a main function, as in cli/commands.h. */
#pragma once

#define DEFAULT_RECORDING "profile.bprof"

int report_main(int argc, char **argv);
int dump_main(int argc, char **argv);
int diff_main(int argc, char **argv);
