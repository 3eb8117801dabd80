/* Chooses the command. */
#include <argp.h>
#include <locale.h>

#include "cli/commands.h"

/* argp finds this by name. */
__attribute__((visibility("default"))) const char *argp_program_version = "bprof " BPROF_VERSION;

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "oncpu", oncpu_main, "where threads run" },
	{ "offcpu", offcpu_main, "where they wait, blocked or runnable" },
	{ "mixed", mixed_main, "both, in wall-clock time" },
	{ "record", record_main, "captures as mixed does, and saves it" },
	{ "report", report_main, "any view of a recording" },
	{ "top", top_main, "a live view in the terminal; given a recording, browses it" },
	{ "diff", diff_main, "what changed between two recordings" },
	{ "annotate", annotate_main, "a function's time by source line and instruction" },
	{ "dump", dump_main, "a recording's header and records" },
	{ "agent", agent_main, "profiles without end, to a folder or a server" },
	{ "check", check_main, "what this kernel and user allow, and how to get the rest" },
};

static void show_help(FILE *out)
{
	fputs("Usage: bprof COMMAND [OPTION...]\n"
	      "Shows where a program's time goes: running, waiting for a CPU, and blocked.\n\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
	fputs("\nFor example:\n"
	      "  sudo bprof oncpu -d 10\n"
	      "  sudo bprof offcpu -p PID\n"
	      "  sudo bprof mixed --folded -- make\n\n"
	      "`bprof COMMAND --help` lists a command's options.\n",
	      out);
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	argp_err_exit_status = EXIT_USAGE;
	if (argc < 2) {
		show_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		show_help(stdout);
		return 0;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts(argp_program_version);
		return 0;
	}
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(argv[1], commands[i].name) != 0)
			continue;

		auto_free char *title = xasprintf("bprof %s", commands[i].name);

		argv[1] = title;
		return commands[i].run(argc - 1, argv + 1);
	}
	fprintf(stderr, "bprof: '%s' is not a command; `bprof --help` lists them\n", argv[1]);
	return EXIT_USAGE;
}
