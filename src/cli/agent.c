/* bprof agent: its options, and its log. */
#include "agent/agent.h"

#include <ctype.h>
#include <inttypes.h>

#include "agent/pyroscope.h"
#include "base/clock.h"
#include "capture/capture.h"
#include "cli/agent_folder.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/target_options.h"

#define DEFAULT_FREQUENCY 19

struct arguments {
	struct agent_options options;
	struct target_options target;
	const char *path;
	struct folder_limits limits;
	struct agent_folder *folder;
	u64 kept, dropped;
	bool is_failing;
};

enum {
	OPTION_DIR = 0x900,
	OPTION_MAX_SIZE,
	OPTION_MAX_AGE,
	OPTION_PUSH,
	OPTION_CREDENTIALS,
	OPTION_CA_FILE,
	OPTION_TENANT,
	OPTION_QUEUE,
	OPTION_LABEL,
	OPTION_WINDOW,
	OPTION_RENEW,
	OPTION_NO_WAITS,
};

static const struct argp_option option_list[] = {
	{ .doc = "To a folder:", .group = 1 },
	{ "dir", OPTION_DIR, "DIR", 0, "Keep a recording of each window here" },
	{ "max-size", OPTION_MAX_SIZE, "SIZE", 0, "Remove the oldest beyond this (default 1G)" },
	{ "max-age", OPTION_MAX_AGE, "TIME", 0, "Remove those older than this (default 7d)" },
	{ .doc = "To Grafana Pyroscope:" },
	{ "push", OPTION_PUSH, "URL", 0, "Send each window to this server" },
	{ "credentials", OPTION_CREDENTIALS, "FILE", 0,
	  "Holds USER:PASSWORD or a token; else " CREDENTIALS_VARIABLE " may" },
	{ "ca-file", OPTION_CA_FILE, "FILE", 0, "Trust these certificates, not the system's" },
	{ "tenant", OPTION_TENANT, "NAME", 0, "For a server with several tenants" },
	{ "queue", OPTION_QUEUE, "SIZE", 0, "How much may wait for the server (default 8M)" },
	{ .doc = "Windows:" },
	{ "window", OPTION_WINDOW, "TIME", 0, "Their length, from 100ms to 1h (default 10s)" },
	{ "label", OPTION_LABEL, "NAME=VALUE", 0, "A label of your own; may be repeated" },
	{ "no-waits", OPTION_NO_WAITS, NULL, 0, "Leave out waits, and the cost of following them" },
	{ "renew", OPTION_RENEW, "TIME", 0,
	  "Hand over to a fresh process this often, which keeps memory flat (default 10m)" },
	{ 0 },
};

static int parse_period(const char *text, u64 least, u64 most, u64 *out, struct error *error)
{
	if (parse_duration(text, out, error))
		return -EINVAL;
	if (*out > most || *out < least)
		return fail(error, ERANGE, "'%s' is too %s; see --help", text,
			    *out > most ? "long" : "short");
	return 0;
}

static bool is_plain(const char *text)
{
	auto_array text_buffer printable = { 0 };

	text_add_printable(&printable, text);
	return *text && strlen(text) <= MAX_LABEL_LENGTH && !strcmp(text, printable.items);
}

static int add_label(struct agent_options *options, char *text, struct error *error)
{
	static const char *const taken[] = { "process", "state", "reason", "lock", "woken_by" };
	size_t length = 0;

	while (isalnum((u8)text[length]) || text[length] == '_')
		length++;
	if (!length || length > MAX_LABEL_LENGTH || isdigit((u8)*text) || starts_with(text, "__") ||
	    text[length] != '=' || !is_plain(text + length + 1))
		return fail(error, EINVAL,
			    "write it like region=north, with letters, digits and _ in the name");
	if (options->labels.count == MAX_USER_LABELS)
		return fail(error, E2BIG, "give at most %d", MAX_USER_LABELS);

	char *name = xasprintf("%.*s", (int)length, text);

	array_push(&options->labels, { name, text + length + 1 });
	for (size_t i = 0; i < COUNT_OF(taken); i++)
		if (!strcmp(name, taken[i]))
			return fail(error, EINVAL, "bprof sets %s itself; choose another name",
				    name);
	for (size_t i = 0; i + 1 < options->labels.count; i++)
		if (!strcmp(name, options->labels.items[i].key))
			return fail(error, EINVAL, "%s is given twice", name);
	return 0;
}

static int check_together(const struct arguments *arguments, struct error *error)
{
	const struct push_options *push = &arguments->options.push;

	if (!arguments->path && !push->url)
		return fail(error, EINVAL, "give --dir DIR, --push URL or both");
	if (!push->url && (push->credentials_path || push->ca_path || push->tenant))
		return fail(error, EINVAL, "--credentials, --ca-file and --tenant need --push URL");
	if (targets_by_id(&arguments->target.session.capture.targets))
		return fail(error, EINVAL,
			    "the agent outlives any pid; choose with --comm or --cgroup instead");
	return 0;
}

static int set_option(struct arguments *arguments, int key, char *value, struct error *error)
{
	struct agent_options *options = &arguments->options;

	switch (key) {
	case OPTION_DIR:
		arguments->path = value;
		return *value ? 0 : fail(error, EINVAL, "it is empty; name a folder");
	case OPTION_MAX_SIZE:
		return parse_size(value, &arguments->limits.size, error);
	case OPTION_MAX_AGE:
		return parse_period(value, 1, 36500 * DAY, &arguments->limits.age, error);
	case OPTION_PUSH:
		options->push.url = value;
		return 0;
	case OPTION_CREDENTIALS:
		options->push.credentials_path = value;
		return 0;
	case OPTION_CA_FILE:
		options->push.ca_path = value;
		return 0;
	case OPTION_TENANT:
		options->push.tenant = value;
		return is_plain(value) ? 0 : fail(error, EINVAL, "give a name on one line");
	case OPTION_QUEUE:
		return parse_size(value, &options->push.queue_size, error);
	case OPTION_LABEL:
		return add_label(options, value, error);
	case OPTION_WINDOW:
		return parse_period(value, 100 * MILLISECOND, HOUR, &options->window, error);
	case OPTION_RENEW:
		return parse_period(value, 1, 36500 * DAY, &options->renewal, error);
	case OPTION_NO_WAITS:
		arguments->target.session.capture.off_cpu = false;
		return 0;
	case ARGP_KEY_ARG:
		return fail(error, EINVAL, "it runs no command; for a folder, write --dir DIR");
	case ARGP_KEY_END:
		return check_together(arguments, error);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	struct error error;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &arguments->target;

	int status = set_option(arguments, key, value, &error);

	if (status < 0)
		refuse_option(state, option_list, key, &error);
	return status;
}

/* The live commands' options, with our rate, and with those that go by pid left out of the help. */
static void parse_arguments(struct arguments *arguments, int argc, char **argv)
{
	auto_array ARRAY(struct argp_option) shared = { 0 };

	for (const struct argp_option *at = target_argp.options; at->key || at->doc; at++) {
		struct argp_option option = *at;

		if (option.key == 'p' || option.key == 't' || option.key == 'g' ||
		    (option.name && !strcmp(option.name, "no-inherit")))
			option.flags |= OPTION_HIDDEN;
		if (option.key == 'F')
			option.doc = "Samples a second on each CPU (default 19)";
		array_push(&shared, option);
	}
	array_push(&shared, (struct argp_option){ 0 });

	const struct argp target = { shared.items, target_argp.parser };
	const struct argp_child children[] = { { &target, .group = 4 }, { 0 } };
	const struct argp argp = { option_list, parse_option, NULL,
				   "Profiles without end, in windows, to a folder or a server.",
				   children };

	argp_parse(&argp, argc, argv, 0, NULL, arguments);
}

/* A full disk may be emptied again, so it ends nothing. */
static void keep(void *keeper, u64 start, int fd)
{
	struct arguments *arguments = keeper;
	struct error error;
	bool failed = agent_folder_add(arguments->folder, start, fd, &error);

	arguments->kept += !failed;
	arguments->dropped += failed;
	if (failed && !arguments->is_failing)
		say_format("%s; windows are dropped meanwhile", error.message);
	if (!failed && arguments->is_failing)
		say_format("writing again; %" PRIu64 " dropped so far", arguments->dropped);
	arguments->is_failing = failed;
}

static int run(struct arguments *arguments, struct error *error)
{
	struct agent_options *options = &arguments->options;
	auto_free char *target = target_describe(&arguments->target);
	int status = capture_check(&arguments->target.session.capture, error);

	options->session = arguments->target.session;
	options->window -= options->window % MILLISECOND;
	options->target = target;
	options->keep = arguments->path ? keep : NULL;
	ignore_write_signals();
	if (!status && arguments->path)
		status = agent_folder_open(arguments->path, arguments->limits, &arguments->folder,
					   error);
	return status ?: agent_run(options, error);
}

int agent_main(int argc, char **argv)
{
	struct arguments arguments = {
		.options = { .window = 10 * SECOND,
			     .renewal = 10 * MINUTE,
			     .push.queue_size = 8 * MIB,
			     .say = say_format,
			     .keeper = &arguments },
		.target.session.capture = { .on_cpu = true,
					    .off_cpu = true,
					    .frequency = DEFAULT_FREQUENCY },
		.limits = { 1024 * MIB, 7 * DAY },
	};
	struct error error;

	parse_arguments(&arguments, argc, argv);

	int status = run(&arguments, &error);

	if (status)
		say(error.message);
	if (arguments.kept || arguments.dropped)
		say_format("windows: wrote %" PRIu64 " to %s and dropped %" PRIu64, arguments.kept,
			   arguments.path, arguments.dropped);
	agent_folder_close(arguments.folder);
	target_options_free(&arguments.target);
	array_for_each(label, &arguments.options.labels)
		free((char *)label->key);
	array_free(&arguments.options.labels);
	return status || arguments.is_failing ? EXIT_FAILURE : EXIT_SUCCESS;
}
