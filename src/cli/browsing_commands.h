/* The commands for looking around in a profile. Each is a main function, as in cli/commands.h. */
#pragma once

int top_main(int argc, char **argv);
int annotate_main(int argc, char **argv);
