/* The timeline, as the Firefox Profiler's command line reads it. */
#include "support/stories.h"

/* Runs commands in which `ask` is the profiler, with out.gecko.json loaded. */
static char *with_profiler(const char *commands)
{
	return shell_ok(
		"set -e; PATH=$(" SOURCE_DIR
		"/scripts/npm-env firefox-profiler @firefox-devtools/profiler-cli@0.10)"
		"/node_modules/.bin:$PATH\n"
		"export PROFILER_CLI_NO_SYMBOLICATE=1 PROFILER_CLI_SESSION_DIR=$PWD/sessions\n"
		"ask() { profiler-cli \"$@\" --session test; }\n"
		"trap 'profiler-cli stop --all >&2' EXIT\n"
		/* It waits only half a second for its daemon, which then goes on starting. */
		"ask load out.gecko.json >&2 || true\n"
		"for try in {50..0}; do ask thread select t-0 >&2 && break; ((try)); sleep 0.2; done\n"
		"functions() { ask thread functions --json |"
		" jq -r '.functions[] | \"\\(.name) \\(.selfSamples) \\(.totalSamples)\"'; }\n"
		"%s",
		commands);
}

Test(firefox_profiler, reads_stacks_and_states)
{
	made_up_show(story_shop(), "-o out.gecko.json");

	char *answers = with_profiler("functions; ask thread markers --json | jq -r '.byType[] |"
				      " \"\\(.markerName) \\(.count) \\(.durationStats.max)\"'");

	assert_contains(answers, "\nmain 0 1000\n");
	assert_contains(answers, "\nsave 0 600\n");
	assert_contains(answers, "\nparse 300 400\n");
	assert_contains(answers, "[sleeping: lock] 400 400\n");
	assert_contains(answers, "\nrunning 2 400\n");
	assert_contains(answers, "\nrunnable 1 100\n");
}

Test(firefox_profiler, hostile_names_stay_text)
{
	made_up_show(story_hostile(), "-o out.gecko.json");

	char *answers = with_profiler("functions");

	assert_contains(answers, HOSTILE_NAME " 600 600\n");
	assert_contains(answers, "\nevil.js:12_[j] 0 400\n");
}

Test(firefox_profiler, reads_a_live_run)
{
	shell_ok("$BPROF mixed -o out.gecko.json -- $W/halves 200");
	assert_contains(with_profiler("functions"), "\nsleeping_half ");
}
