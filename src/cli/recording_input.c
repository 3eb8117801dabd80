#include "cli/recording_input.h"

#include "base/text.h"
#include "cli/progress.h"

error_t parse_recording_path(int key, char *value, struct argp_state *state, const char **path)
{
	if (key == ARGP_KEY_ARG && *path)
		argp_error(state, "give one recording, not also '%s'", value);
	else if (key == ARGP_KEY_ARG)
		*path = value;
	else if (key == ARGP_KEY_NO_ARGS)
		*path = DEFAULT_RECORDING;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

int open_named_recording(const char *path, struct name_sources sources, struct recording **out,
			 struct error *error)
{
	struct recording *recording;
	int result = recording_open(path, &recording, error);

	if (result == -ENOENT && !strcmp(path, DEFAULT_RECORDING))
		return fail(error, ENOENT,
			    "there is no %s here; name a recording, or make one with bprof record",
			    path);
	if (result)
		return result;
	result = profile_rename(recording_profile(recording), &sources, error);
	if (result)
		recording_close(recording);
	else
		*out = recording;
	return result;
}

void print_recording_warnings(const char *path, const struct profile *profile)
{
	array_for_each(warning, &profile->run.warnings) {
		auto_free char *line = xasprintf("%s: %s", path, profile_string(profile, *warning));

		say(line);
	}
}

int finish_command(int result, struct error *error)
{
	if (!result && (fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		result = fail(error, errno, "cannot write to standard output: %m");
	if (result)
		say(error->message);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}
