#include "cli/target_options.h"

#include "base/clock.h"
#include "cli/commands.h"

#define DEFAULT_FREQUENCY 997
#define HIGHEST_ID (1 << 22)

enum {
	OPTION_COMM = 0x100,
	OPTION_NO_INHERIT,
	OPTION_EVERY_WAIT,
	OPTION_WAKERS,
	OPTION_VERBOSE,
};

static const struct argp_option option_list[] = {
	{ .doc = "What to profile (by default, the whole machine):" },
	{ "all", 'a', NULL, 0, "The whole machine, less the idle task" },
	{ "pid", 'p', "PID[,PID]", 0,
	  "These processes and their descendants, until all have exited" },
	{ "no-inherit", OPTION_NO_INHERIT, NULL, 0, "Without descendants" },
	{ "tid", 't', "TID[,TID]", 0, "These threads" },
	{ "comm", OPTION_COMM, "NAME", 0, "Processes of this name, present and future" },
	{ "cgroup", 'G', "PATH", 0, "A cgroup v2 subtree" },
	{ "cpus", 'C', "CPUS", 0, "Only on these CPUs, such as 0,2-3" },
	{ .doc = "How:" },
	{ "duration", 'd', "TIME", 0,
	  "For this long, such as 10, 2.5, 500ms or 2m; else until Ctrl-C" },
	{ "frequency", 'F', "HZ", 0, "Samples a second on each CPU (default 997)" },
	{ "every-wait", OPTION_EVERY_WAIT, NULL, 0,
	  "A stack for every wait, however short, at the cost that this takes" },
	{ "wakers", OPTION_WAKERS, NULL, 0, "Also who ended each wait, with the waker's stack" },
	{ NULL, 'g', NULL, 0, "Accepted from habit; stacks are always taken" },
	{ "verbose", OPTION_VERBOSE, NULL, 0, "Show libbpf's messages" },
	{ 0 },
};

static int check_together(const struct target_options *options, struct error *error)
{
	const struct capture_options *capture = &options->session.capture;

	if (options->all &&
	    (targets_by_id(&capture->targets) || targets_by_trait(&capture->targets)))
		return fail(error, EINVAL,
			    "-a is the whole machine; leave it out to choose a target");
	if (!capture->off_cpu && (capture->wakers || capture->every_wait))
		return fail(error, EINVAL, "%s is about waits; use it with offcpu or mixed",
			    capture->wakers ? "--wakers" : "--every-wait");
	return 0;
}

static int set_option(struct target_options *options, int key, const char *value,
		      struct error *error)
{
	struct capture_options *capture = &options->session.capture;
	struct targets *targets = &capture->targets;
	u64 number = 0;

	switch (key) {
	case ARGP_KEY_INIT:
		capture->frequency = capture->frequency ?: DEFAULT_FREQUENCY;
		options->session.duration = NEVER;
		return 0;
	case 'a':
		options->all = true;
		return 0;
	case 'p':
		return parse_numbers(value, HIGHEST_ID, &targets->pids, error);
	case 't':
		return parse_numbers(value, HIGHEST_ID, &targets->tids, error);
	case 'C':
		return parse_cpus(value, &targets->cpus, error);
	case OPTION_COMM:
	case 'G':
		array_push(key == 'G' ? &targets->cgroups : &targets->names, value);
		return *value ? 0 : fail(error, EINVAL, "it is empty; give a name");
	case OPTION_NO_INHERIT:
		targets->no_inherit = true;
		return 0;
	case 'd':
		if (parse_duration(value, &options->session.duration, error))
			return -EINVAL;
		return options->session.duration ? 0 : fail(error, EINVAL, "give a time above 0");
	case 'F':
		if (parse_number(value, 1, INT32_MAX, &number, error))
			return -EINVAL;
		capture->frequency = number;
		return 0;
	case OPTION_EVERY_WAIT:
		capture->every_wait = true;
		return 0;
	case OPTION_WAKERS:
		capture->wakers = true;
		return 0;
	case OPTION_VERBOSE:
		capture->verbose = true;
		return 0;
	case 'g':
		return 0;
	case ARGP_KEY_END:
		return check_together(options, error);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* Parsed in order, so the first word that is no option starts the command, as in perf. */
static error_t take_command(struct target_options *options, struct argp_state *state)
{
	char *first = state->argv[state->next - 1];

	if (!state->quoted && first[strspn(first, "0123456789")] == '\0')
		argp_failure(state, EXIT_USAGE, 0, "'%s' is not a command; use -p %s or -d %s",
			     first, first, first);
	options->command = &state->argv[state->next - 1];
	state->next = state->argc;
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct error error;

	if (key == ARGP_KEY_ARG)
		return take_command(state->input, state);

	int status = set_option(state->input, key, value, &error);

	if (status < 0)
		refuse_option(state, option_list, key, &error);
	return status;
}

const struct argp target_argp = { option_list, parse_option };

void target_options_free(struct target_options *options)
{
	struct targets *targets = &options->session.capture.targets;

	array_free(&targets->pids);
	array_free(&targets->tids);
	array_free(&targets->cpus);
	array_free(&targets->names);
	array_free(&targets->cgroups);
}

bool target_is_command(const struct target_options *options)
{
	const struct targets *targets = &options->session.capture.targets;

	return options->command && !options->all && !targets_by_id(targets) &&
	       !targets_by_trait(targets) && !targets->cpus.count;
}

static void list_numbers(FILE *out, const char *what, const number_list *numbers)
{
	array_for_each(number, numbers) {
		if (number == numbers->items)
			fprintf(out, "%s%s %u", ftell(out) ? ", " : "", what, *number);
		else
			fprintf(out, ",%u", *number);
	}
}

static void list_words(FILE *out, const char *what, const word_list *words)
{
	array_for_each(word, words)
		fprintf(out, "%s%s %s", ftell(out) ? ", " : "", what, *word);
}

char *target_describe(const struct target_options *options)
{
	const struct targets *targets = &options->session.capture.targets;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	list_numbers(out, "pid", &targets->pids);
	list_numbers(out, "thread", &targets->tids);
	list_words(out, "processes named", &targets->names);
	list_words(out, "cgroup", &targets->cgroups);
	list_numbers(out, "CPU", &targets->cpus);
	if (!ftell(out))
		fputs(target_is_command(options) ? options->command[0] : "the whole machine", out);
	fclose(out);
	return text;
}
