#include <fcntl.h>

#include "runtimes/python_builds.h"
#include "slow/program_stacks.h"

#define SAMPLES SOURCE_DIR "/tests/runtimes/workloads"
#define DEBIAN "/usr/bin/python3"
#define PLACES \
	"methods constructor generator coroutine callback foreign_thread thread child far_lines"

TestSuite(python, .timeout = 600);

static const char *conda(const char *name, const char *package)
{
	char *prefix = shell_ok(SOURCE_DIR "/scripts/conda-env python%s %s", name, package);

	return xasprintf("%s/bin/python3", strsep(&prefix, "\n"));
}

static const char *version(const char *number)
{
	return conda(number, xasprintf("python=%s", number));
}

static const char *record(const char *python, const char *script)
{
	shell_ok("$BPROF record -o out.bprof -- %s " SAMPLES
		 "/%s; $BPROF report out.bprof -o out.folded -o out.json",
		 python, script);
	return program_stacks("out.bprof");
}

static const char *attach(const char *python, const char *script)
{
	shell_ok(START("%s " SAMPLES "/%s") "sleep 0.1; $BPROF record -o out.bprof -p $P -d 0.2",
		 python, script);
	return program_stacks("out.bprof");
}

/* Each place has its share of the time, and hardly any is anywhere else. */
static void assert_tracebacks(const char *stacks, const char *places, const char *manner)
{
	double matched = 0;

	for (char *rest = xstrdup(places), *place; (place = strsep(&rest, " "));) {
		double ms = folded_ms(stacks, "^%sstay@[^;]*;%s@", slurp(place), manner);

		cr_assert(ms > 30, "%.1f ms in %s: %s\n%.3000s", ms, place, slurp(place),
			  strstr(stacks, manner));
		matched += ms;
	}
	assert_at_least(matched / folded_ms(stacks, ";%s@", manner), 0.98);
}

static void check_layout(const char *python)
{
	shell_ok("cc -w -I" SOURCE_DIR " -I$(%s -c 'import sysconfig;"
		 "print(sysconfig.get_path(\"include\"))') " SAMPLES "/python_layout.c &&"
		 "./a.out >layout",
		 python);

	struct code_file file = { .number = 1, .fd = open(python, O_RDONLY), .path = "python3" };
	char *code = shell_ok("readelf -lW %s | awk '/LOAD.*R E/ { print $2 }'", python);
	struct mapping mapping = { 1 << 30, 1U << 31, strtoul(code, NULL, 16) & ~4095, &file };
	struct python_build build;
	struct nursery *nursery;
	struct error error;

	file.stamp = file_stamp(file.fd);
	cr_assert(!nursery_create(&nursery, &error));
	cr_assert(python_builds_find(python_builds_create(nursery, profile_create()),
				     &(struct space){ { &mapping, 1 } }, &build));
	cr_assert(!memcmp(&build.lesson.layout, slurp("layout"), sizeof(struct python_layout)));
	nursery_destroy(nursery);
}

static void check_version(const char *python)
{
	check_layout(python);
	assert_tracebacks(record(python, "places.py spin " PLACES), PLACES, "spin");
	assert_at_least(folded_share(slurp("out.folded"), ";compare_\\[j\\];.*stay",
				     ";_start;.*;<module>_\\[j\\];.*callback_\\[j\\];.*;ffi_call;.*"
				     ";qsort.*;(lib)?ffi.*;compare_\\[j\\]"),
			0.98);

	const char *stacks = record(python, "troubles.py gil");

	assert_at_least(folded_ms(stacks, ";contend@.*;GIL$"), 100);
	assert_at_least(folded_ms(stacks, ";gil@.*join@.*;lock$"), 100);

	stacks = attach(python, "troubles.py deadlock");
	assert_near(folded_ms(stacks, "^<module>@[^;]*;deadlock@[^;]*:84;lock$"), 200, 0.05);
	assert_near(folded_ms(stacks, "^[^[]*;take_left@[^;]*;take_both@[^;]*:67;lock$"), 200,
		    0.05);
	assert_near(folded_ms(stacks, "^[^[]*;take_right@[^;]*;take_both@[^;]*:67;lock$"), 200,
		    0.05);
}

#define VERSION_TEST(name, python_program)                              \
	Test(python, name##_agrees_with_its_headers_and_its_tracebacks) \
	{                                                               \
		check_version(python_program);                          \
	}

VERSION_TEST(debian, DEBIAN)
VERSION_TEST(v3_9, version("3.9"))
VERSION_TEST(v3_10, version("3.10"))
VERSION_TEST(v3_12, version("3.12"))
VERSION_TEST(v3_13, version("3.13"))
VERSION_TEST(v3_14, version("3.14"))

Test(python, libpython_in_another_program_is_found)
{
	shell_ok("echo 'int Py_BytesMain(int, char **); int main(int c, char **v) "
		 "{ return Py_BytesMain(c, v); }' | cc -o server -xc - -lpython3.11");
	assert_tracebacks(record("./server", "places.py sleep callback thread"), "callback thread",
			  "sleep");
}

Test(python, a_virtual_environment_in_a_container_is_found)
{
	shell_ok(
		"mkdir inside; echo 'mount -t tmpfs none inside && " DEBIAN
		" -m venv --copies --without-pip inside/venv && inside/venv/bin/python \"$@\"' >run");
	assert_tracebacks(record("unshare -mpf --mount-proc bash run", "places.py spin methods"),
			  "methods", "spin");
}

Test(python, a_hung_callback_has_its_whole_traceback)
{
	assert_tracebacks(attach(version("3.14"), "places.py hang foreign_thread"),
			  "foreign_thread", "hang");
}

Test(python, a_thread_that_never_gets_the_gil_says_so)
{
	const char *stacks = attach(DEBIAN, "troubles.py hog");

	assert_at_least(folded_ms(stacks, ";starve@[^;]*;GIL$"), 50);
	assert_near(folded_ms(stacks, ";hog@[^;]*;sleep$"), 200, 0.05);
}

static void assert_own_names(const char *stacks, double even_share, double odd_share)
{
	assert_at_least(folded_share(stacks, ";even@", ";made_..[02468]@<made>:[03];even@"),
			even_share);
	assert_at_least(folded_share(stacks, ";odd@", ";made_..[13579]@<made>:[04];odd@"),
			odd_share);
	assert_absent(stacks, "made_..[13579]@[^;]*;even|made_..[02468]@[^;]*;odd");
	assert_absent(stacks, ":4;even|:3;odd");
}

Test(python, code_at_a_reused_address_keeps_its_own_name)
{
	assert_own_names(record(version("3.14"), "troubles.py reuse"), 0.98, 0.98);
}

/* Up to 8 ms of each pair has no name, on one side of the change or the other. */
Test(python, code_that_replaces_long_lived_code_does_not_take_its_name)
{
	assert_own_names(record(DEBIAN, "troubles.py replace"), 0.9, 0.7);
}

Test(python, a_stack_too_deep_is_marked_as_cut)
{
	const char *stacks = record(DEBIAN, "troubles.py deep");

	cr_assert(folded_share(stacks, ";burn@", "^\\[truncated\\];descend@") == 1);
}

Test(python, a_free_threaded_build_has_native_stacks_and_one_line)
{
	const char *python = conda("3.14t", "python-freethreading=3.14");

	assert_absent(record(python, "places.py spin methods"), "@");
	assert_at_least(folded_ms(slurp("out.folded"), ";_start;.*;_PyEval_EvalFrameDefault"), 50);

	json_t *warnings = json_object_get(load_json("out.json"), "warnings");

	cr_assert(json_array_size(warnings) == 1);
	assert_contains(json_string_value(json_array_get(warnings, 0)), "a free-threaded build");
}

Test(python, its_own_test_suite_is_whole_and_named)
{
	shell_ok("$BPROF oncpu -o out.bprof -- " DEBIAN
		 " -m test test_re test_generators test_coroutines test_dataclasses test_typing");
	assert_at_least(whole_and_named(program_stacks("out.bprof")), 0.98);
}
