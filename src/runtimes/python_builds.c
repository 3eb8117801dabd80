#include "runtimes/python_builds.h"

#include "base/cursor.h"
#include "base/text.h"

#define OLDEST 9
#define FIRST_TO_PUBLISH 13
#define NEWEST 14
#define RELEASE_CANDIDATE 0xc

enum symbol {
	ANY_PYTHON,
	RUNTIME,
	EVALUATOR,
	SINCE_3_9,
	SINCE_3_10,
	VERSION, /* since 3.11 */
	COUNTS_REFERENCES,
	TRACES_REFERENCES,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT] = {
	[ANY_PYTHON] = "PyEval_EvalCode",
	[RUNTIME] = "_PyRuntime",
	[EVALUATOR] = "_PyEval_EvalFrameDefault",
	[SINCE_3_9] = "PyFrame_GetCode",
	[SINCE_3_10] = "Py_NewRef",
	[VERSION] = "Py_Version",
	[COUNTS_REFERENCES] = "_Py_NegativeRefcount",
	[TRACES_REFERENCES] = "_Py_ForgetReference",
};

/*
 * A column for each version from 3.9. From 3.13, _PyRuntime starts with a table of offsets, and the
 * figure in AT() is the member's place in that. tests/slow/python_test.c checks them all.
 */
#define PUBLISHED 0x8000
#define AT(place) (PUBLISHED | (place))
#define MEMBER(name) offsetof(struct python_layout, name)

static const struct {
	size_t member;
	u16 limit; /* where the part that is read ends */
	u16 offsets[NEWEST - OLDEST + 1];
} facts[] = {
	{ MEMBER(runtime_interpreters), UINT16_MAX, { 32, 32, 40, 40, AT(40), AT(40) } },
	{ MEMBER(runtime_gil), UINT16_MAX, { 352, 352, 360 } },
	{ MEMBER(interpreter_next), UINT16_MAX, { 0, 0, 0, 0, AT(64), AT(64) } },
	{ MEMBER(interpreter_states), UINT16_MAX, { 8, 8, 16, 72, AT(72), AT(72) } },
	{ MEMBER(interpreter_gil), UINT16_MAX, { 0, 0, 0, 384, AT(112), AT(120) } },
	{ MEMBER(state_next), PYTHON_STATE_SIZE, { 8, 8, 8, 8, AT(168), AT(192) } },
	{ MEMBER(state_interpreter), PYTHON_STATE_SIZE, { 16, 16, 16, 16, AT(176), AT(200) } },
	{ MEMBER(state_thread), PYTHON_STATE_SIZE, { 176, 176, 152, 136, AT(192), AT(216) } },
	{ MEMBER(state_cframe), PYTHON_STATE_SIZE, { 0, 48, 56, 56 } },
	{ MEMBER(state_frame), PYTHON_STATE_SIZE, { 24, 24, 8, 0, AT(184), AT(208) } },
	{ MEMBER(frame_previous), PYTHON_FRAME_SIZE, { 24, 24, 48, 8, AT(232), AT(256) } },
	{ MEMBER(frame_code), PYTHON_FRAME_SIZE, { 32, 32, 32, 0, AT(240), AT(264) } },
	{ MEMBER(frame_position), PYTHON_FRAME_SIZE, { 104, 96, 56, 56, AT(248), AT(272) } },
	{ MEMBER(frame_entry), PYTHON_FRAME_SIZE, { 0, 0, 68, 70, AT(264), AT(288) } },
	{ MEMBER(code_name), PYTHON_CODE_SIZE, { 112, 112, 128, 128, AT(296), AT(336) } },
	{ MEMBER(code_source), PYTHON_CODE_SIZE, { 104, 104, 112, 112, AT(280), AT(320) } },
	{ MEMBER(code_first_line), PYTHON_CODE_SIZE, { 40, 40, 72, 68, AT(312), AT(352) } },
	{ MEMBER(code_lines), PYTHON_CODE_SIZE, { 120, 120, 136, 136, AT(304), AT(344) } },
	{ MEMBER(code_instructions), UINT16_MAX, { 0, 0, 184, 192, AT(344), AT(384) } },
	{ MEMBER(ascii_data), UINT16_MAX, { 48, 48, 48, 40, 40, 40 } },
	{ MEMBER(unicode_data), UINT16_MAX, { 72, 72, 72, 56, 56, 56 } },
};

#define PUBLISHED_COOKIE "xdebugpy"
#define PUBLISHED_FREE_THREADED 16

/* What a file's name suggests. */
enum clue {
	NOT_LOOKED_AT,
	NO_CLUE,
	INTERPRETER,
	EXTENSION,
	PROGRAM, /* which may have an interpreter linked in, if it loads extensions */
};

struct python_builds {
	struct profile *profile;
	struct exports *exports;
	struct column clues; /* by file number */
};

struct python_builds *python_builds_create(struct nursery *nursery, struct profile *profile)
{
	struct python_builds *builds = xcalloc(1, sizeof(*builds));

	builds->profile = profile;
	builds->exports = exports_create(nursery, symbol_names, SYMBOL_COUNT);
	return builds;
}

void python_builds_destroy(struct python_builds *builds)
{
	exports_destroy(builds->exports);
	column_free(&builds->clues);
	free(builds);
}

static u64 published(const struct exported *runtime, size_t place)
{
	struct cursor table = cursor_over(runtime->initial_bytes, sizeof(runtime->initial_bytes));

	table = cursor_at(table, place);
	return cursor_get(&table, u64);
}

static bool fill_layout(const struct exported *runtime, u16 minor, struct python_layout *layout)
{
	*layout = (struct python_layout){ .minor = minor };
	if (minor >= FIRST_TO_PUBLISH &&
	    memcmp(runtime->initial_bytes, PUBLISHED_COOKIE, strlen(PUBLISHED_COOKIE)) != 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		u64 offset = facts[i].offsets[minor - OLDEST];

		if (offset & PUBLISHED) {
			offset = published(runtime, offset - PUBLISHED);
			if (offset >= facts[i].limit)
				return false;
		}
		*(u16 *)((char *)layout + facts[i].member) = offset;
	}
	return true;
}

/* NULL if the build can be read, or else words for what it is. */
static const char *judge(const struct exported *symbols, struct python_layout *layout)
{
	u32 version = symbols[VERSION].initial;
	u8 minor = symbols[VERSION].address    ? version >> 16 :
		   symbols[SINCE_3_10].address ? 10 :
		   symbols[SINCE_3_9].address  ? 9 :
						 0;

	if (minor < OLDEST)
		return "a Python older than 3.9";
	if (version >> 24 > 3 || minor > NEWEST)
		return "a Python newer than 3.14";
	if (version && (version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return "an alpha or beta release of Python";
	if (symbols[COUNTS_REFERENCES].address ||
	    (minor < FIRST_TO_PUBLISH && symbols[TRACES_REFERENCES].address))
		return "a debug build of Python";
	if (minor >= FIRST_TO_PUBLISH && published(&symbols[RUNTIME], PUBLISHED_FREE_THREADED))
		return "a free-threaded build of Python";
	if (!symbols[RUNTIME].address || !symbols[EVALUATOR].size ||
	    !fill_layout(&symbols[RUNTIME], minor, layout))
		return "an unknown build of Python";
	return NULL;
}

/* Fails with -ENOENT if it is no Python at all. */
static int inspect(struct python_builds *builds, const struct mapping *code,
		   struct python_build *out)
{
	struct exported symbols[SYMBOL_COUNT];
	const struct exported *evaluator = &symbols[EVALUATOR];

	if (!exports_find(builds->exports, code, symbols) || !symbols[ANY_PYTHON].address)
		return -ENOENT;
	*out = (struct python_build){
		.lesson.runtime = symbols[RUNTIME].address,
		.file = code->file->number,
		.evaluator = { { mapping_offset(code, evaluator->address), evaluator->size },
			       { mapping_offset(code, evaluator->cold_address),
				 evaluator->cold_size } },
	};

	const char *obstacle = judge(symbols, &out->lesson.layout);
	auto_array text_buffer path = { 0 };

	/* A file may have several pieces of code, and offsets hold only within one. */
	if (!obstacle)
		return evaluator->address - code->start < code->end - code->start ? 0 : -ENOENT;
	text_add_printable(&path, code->file->path);
	profile_warn(builds->profile, "%s is %s, so its stacks have only native frames.",
		     path.items, obstacle);
	return -ENOTSUP;
}

static enum clue clue_of(struct python_builds *builds, const struct code_file *file)
{
	if (!file)
		return NO_CLUE;

	u8 *clue = column_at(&builds->clues, file->number, u8);

	if (*clue == NOT_LOOKED_AT) {
		const char *name = basename(file->path);

		*clue = strstr(name, ".cpython-") || strstr(name, ".abi3.") ? EXTENSION :
			strstr(name, "python")				    ? INTERPRETER :
			strstr(name, ".so")				    ? NO_CLUE :
									      PROGRAM;
	}
	return *clue;
}

bool python_builds_find(struct python_builds *builds, const struct space *space,
			struct python_build *out)
{
	const struct mapping *program = NULL;
	bool has_extension = false;

	array_for_each(mapping, &space->mappings) {
		enum clue clue = clue_of(builds, mapping->file);
		int status = clue == INTERPRETER ? inspect(builds, mapping, out) : -ENOENT;

		if (status != -ENOENT)
			return !status;
		has_extension |= clue == EXTENSION;
		if (clue == PROGRAM && !program)
			program = mapping;
	}
	return has_extension && program && !inspect(builds, program, out);
}
