/* The commands for running a machine. Each is a main function, as in cli/commands.h. */
#pragma once

int agent_main(int argc, char **argv);
int check_main(int argc, char **argv);
