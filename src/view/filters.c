#include "view/filters.h"

#include "base/clock.h"
#include "base/text.h"

#define BLOCKED (1 << STATE_SLEEPING | 1 << STATE_UNINTERRUPTIBLE | 1 << STATE_STOPPED)
#define WAITING (BLOCKED | 1 << STATE_RUNNABLE | 1 << STATE_LOST)

const char *mode_name(enum view_mode mode)
{
	static const char *const names[MODE_COUNT] = { "on-cpu", "off-cpu", "on-off-cpu",
						       "mixed-on-off-cpu" };

	return names[mode];
}

bool mode_is_supported(enum view_mode mode, const struct profile_run *run)
{
	return (run->on_cpu || mode == MODE_OFF_CPU) && (run->off_cpu || mode == MODE_ON_CPU);
}

void filters_init(struct filters *filters)
{
	*filters = (struct filters){ .max_wait = NEVER };
}

static void free_patterns(pattern_list *patterns)
{
	array_for_each(pattern, patterns) {
		regfree(*pattern);
		free(*pattern);
	}
	array_free(patterns);
}

void filters_deinit(struct filters *filters)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		array_free(&filters->pids[side]);
		array_free(&filters->tids[side]);
		free_patterns(&filters->process_names[side]);
		free_patterns(&filters->thread_names[side]);
		free_patterns(&filters->functions[side]);
	}
	array_free(&filters->cpus);
	array_free(&filters->times);
}

static int by_number(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

static int add_numbers(number_list *numbers, const char *text, bool cpus, struct error *error)
{
	size_t before = numbers->count;
	int result = cpus ? parse_cpus(text, numbers, error) :
			    parse_numbers(text, INT32_MAX, numbers, error);

	if (result)
		numbers->count = before;
	array_sort(numbers, by_number);
	return result;
}

static int add_pattern(pattern_list *patterns, const char *text, struct error *error)
{
	regex_t *pattern = xcalloc(1, sizeof(*pattern));
	int code = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	char why[128];

	if (!code) {
		array_push(patterns, pattern);
		return 0;
	}
	regerror(code, pattern, why, sizeof(why));
	free(pattern);
	return fail(error, EINVAL,
		    "'%s' is not a regular expression (%s); put \\ before a sign meant as it is",
		    text, why);
}

static int set_mode(struct filters *filters, const char *text, struct error *error)
{
	for (enum view_mode mode = 0; mode < MODE_COUNT; mode++) {
		if (!strcasecmp(text, mode_name(mode))) {
			filters->has_mode = true;
			filters->mode = mode;
			return 0;
		}
	}
	return fail(error, EINVAL,
		    "'%s' is not a mode; use on-cpu, off-cpu, on-off-cpu or mixed-on-off-cpu",
		    text);
}

static u32 states_named(const char *word)
{
	static const char *const letters[STATE_COUNT] = { "", "R", "S", "D", "T", "" };

	for (enum thread_state state = STATE_RUNNABLE; state < STATE_COUNT; state++)
		if (!strcasecmp(word, state_name(state)) || !strcasecmp(word, letters[state]))
			return 1 << state;
	return strcasecmp(word, "blocked") ? 0 : BLOCKED;
}

static int add_states(struct filters *filters, const char *text, struct error *error)
{
	auto_free char *copy = xstrdup(text);
	char *rest = copy, *word;
	u32 states = 0;

	while ((word = strtok_r(rest, ", ", &rest)) && states_named(word))
		states |= states_named(word);
	if (word || !states)
		return fail(error, EINVAL,
			    "'%s' is not a state of waiting; use sleeping, uninterruptible, "
			    "stopped, blocked (those three) or runnable",
			    word ?: text);
	/* The bit for running marks that a list was given, even one of every state. */
	filters->hidden_states = (filters->hidden_states ?: WAITING | 1 << STATE_RUNNING) & ~states;
	return 0;
}

static int set_wait_limit(struct filters *filters, bool is_min, const char *text,
			  struct error *error)
{
	u64 min = filters->min_wait, max = filters->max_wait;

	if (parse_duration(text, is_min ? &min : &max, error))
		return -EINVAL;
	if (min > max)
		return fail(error, EINVAL, "no wait can match: --min-wait is above --max-wait");
	filters->min_wait = min;
	filters->max_wait = max;
	return 0;
}

static int add_time(struct filters *filters, const char *text, struct error *error)
{
	struct time_rule rule = { .to = NEVER, .origin = ORIGIN_PROFILE_START };
	auto_free char *from = xstrdup(text);
	char *to = strchr(from, ',');

	if (!to)
		return fail(error, EINVAL,
			    "'%s' is not FROM,TO; write it like '2,5', '500ms,' or ',1m'", text);
	*to++ = '\0';
	to += strspn(to, " ");
	if ((*from && parse_duration(from, &rule.from, error)) ||
	    (*to && parse_duration(to, &rule.to, error)))
		return -EINVAL;
	if (rule.from >= rule.to)
		return fail(error, EINVAL, "'%s' is empty; FROM must be before TO", text);
	array_push(&filters->times, rule);
	return 0;
}

/* Returns 1 if no filter has that name. */
static int set_field(struct filters *filters, enum side side, const char *field, const char *value,
		     struct error *error)
{
	if (!strcmp(field, "pid"))
		return add_numbers(&filters->pids[side], value, false, error);
	if (!strcmp(field, "tid"))
		return add_numbers(&filters->tids[side], value, false, error);
	if (!strcmp(field, "process-name"))
		return add_pattern(&filters->process_names[side], value, error);
	if (!strcmp(field, "thread-name"))
		return add_pattern(&filters->thread_names[side], value, error);
	if (!strcmp(field, "function"))
		return add_pattern(&filters->functions[side], value, error);
	return 1;
}

static int set_filter(struct filters *filters, const char *name, const char *value,
		      struct error *error)
{
	if (starts_with(name, "include-"))
		return set_field(filters, INCLUDE, name + 8, value, error);
	if (starts_with(name, "exclude-"))
		return set_field(filters, EXCLUDE, name + 8, value, error);
	if (!strcmp(name, "cpu"))
		return add_numbers(&filters->cpus, value, true, error);
	if (!strcmp(name, "state"))
		return add_states(filters, value, error);
	if (!strcmp(name, "min-wait") || !strcmp(name, "max-wait"))
		return set_wait_limit(filters, !strcmp(name, "min-wait"), value, error);
	if (!strcmp(name, "time"))
		return add_time(filters, value, error);
	if (!strcmp(name, "filter-file"))
		return filter_file_read(value, &filters->times, error);
	return 1;
}

int filters_set(struct filters *filters, const char *name, const char *value, struct error *error)
{
	bool is_mode = !strcmp(name, "mode");
	int result =
		is_mode ? set_mode(filters, value, error) : set_filter(filters, name, value, error);

	if (result > 0)
		return fail(error, EINVAL, "there is no filter --%s; see bprof report --help",
			    name);
	if (result)
		return fail(error, -result, "--%s: %s", name, error->message);
	filters->any |= !is_mode;
	return 0;
}

bool numbers_contain(const number_list *numbers, u32 number)
{
	return numbers->count &&
	       bsearch(&number, numbers->items, numbers->count, sizeof(number), by_number);
}

bool patterns_match(const pattern_list *patterns, const char *text)
{
	array_for_each(pattern, patterns)
		if (!regexec(*pattern, text, 0, NULL, 0))
			return true;
	return false;
}

#define keeps(sides, test, value)                                       \
	((!(sides)[INCLUDE].count || test(&(sides)[INCLUDE], value)) && \
	 !test(&(sides)[EXCLUDE], value))

bool filters_keep_thread(const struct filters *filters, const struct profile *profile, thread_id id)
{
	const struct profile_thread *thread = profile_thread(profile, id);

	return keeps(filters->pids, numbers_contain, thread->pid) &&
	       keeps(filters->tids, numbers_contain, thread->tid) &&
	       keeps(filters->process_names, patterns_match,
		     profile_string(profile, thread->process_name)) &&
	       keeps(filters->thread_names, patterns_match, profile_string(profile, thread->name));
}
