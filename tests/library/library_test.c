#include <bprof/report.h>
#include <pthread.h>

#include "base/text.h"
#include "support/recorded.h"

static struct bprof_report *report;

static void open_report(const char *path)
{
	bprof_report_destroy(report);
	report = bprof_report_create();
	cr_assert_eq(bprof_report_open(report, path), 0, "%s", bprof_report_error(report));
}

/* A sample of 3 ns, then a wait of 50 ns in two parts, woken 10 ns before its end. */
static struct made_up *run_and_wait(bool off_cpu)
{
	struct made_up *made = made_up_another(true, off_cpu);
	thread_id thread = made_up_thread(made, "app", 7, "worker", 8);

	made_up_run(made, thread, "main work", 3)->cpu = 2;
	if (!off_cpu)
		return made;
	made_up_wait(made, thread, "main libc:read k:schedule", 20, REASON_PIPE)->flags =
		SAMPLE_ONGOING;

	struct sample *rest =
		made_up_wait(made, thread, "main libc:read k:schedule", 30, REASON_PIPE);

	rest->flags = SAMPLE_CONTINUED;
	rest->length = 50;
	rest->woken -= 10;
	return made;
}

/* From the start, as "event:weight:leaf<caller". */
static const char *all_samples(void)
{
	const struct bprof_sample *sample;
	text_buffer text = { 0 };
	int result;

	text_add(&text, "");
	while ((result = bprof_report_next_sample(report, &sample)) > 0) {
		text_format(&text, "%s:%lu", sample->event, sample->weight_ns);
		for (size_t i = 0; i < sample->depth; i++)
			text_format(&text, "%c%s", i ? '<' : ':', sample->chain[i]->symbol);
		text_add(&text, " ");
	}
	cr_assert_eq(result, 0);
	cr_assert_eq(bprof_report_next_sample(report, &sample), 0, "the end stays the end");
	bprof_report_rewind(report);
	return keep_until_exit(text.items);
}

Test(library, each_mode_gives_its_events)
{
	static const char *const cases[][2] = {
		{ "on-cpu", "on-cpu:3:work<main " },
		{ "off-cpu", "off-cpu:50:schedule<read<main " },
		{ "on-off-cpu", "on-cpu:3:work<main off-cpu:50:schedule<read<main " },
		{ "mixed-on-off-cpu", "wall-clock:3:work<main wall-clock:50:schedule<read<main " },
	};

	open_report(made_up_save(run_and_wait(true), "a.bprof", 3));
	cr_assert_str_eq(all_samples(), cases[3][1]);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cr_assert_str_eq(bprof_report_modes(report)[i], cases[i][0]);
		cr_assert_eq(bprof_report_set_mode(report, cases[i][0]), 0);
		cr_assert_str_eq(all_samples(), cases[i][1]);
	}
	cr_assert_null(bprof_report_modes(report)[4]);
}

Test(library, a_mode_that_the_file_lacks_is_an_error_and_changes_nothing)
{
	open_report(made_up_save(run_and_wait(false), "a.bprof", 1));
	cr_assert_null(bprof_report_modes(report)[1]);
	cr_assert_eq(bprof_report_set_mode(report, "off-cpu"), -ENOTSUP);
	assert_contains(bprof_report_error(report), "lacks");
	cr_assert_eq(bprof_report_add_filter(report, "--mode", "on-off-cpu"), -ENOTSUP);
	cr_assert_str_eq(all_samples(), "on-cpu:3:work<main ");
}

Test(library, samples_and_intervals_have_their_members_and_their_own_places)
{
	const struct bprof_interval *interval;
	const struct bprof_sample *sample;

	open_report(made_up_save(run_and_wait(true), "a.bprof", 3));
	cr_assert_eq(bprof_report_next_sample(report, &sample), 1);
	cr_assert(sample->thread->pid == 7 && sample->thread->tid == 8 && sample->cpu == 2);
	cr_assert_str_eq(sample->thread->process_name, "app");
	cr_assert_str_eq(sample->thread->name, "worker");
	cr_assert_str_eq(sample->leaf->mapping->path, "/bin/app");
	cr_assert(sample->state == BPROF_RUNNING && !sample->in_kernel && !sample->length_ns);

	cr_assert_eq(bprof_report_next_interval(report, &interval), 1);
	cr_assert(interval->end_ns == MADE_UP_START + 3 && !interval->switched_out);

	cr_assert_eq(bprof_report_next_sample(report, &sample), 1);
	cr_assert(sample->time_ns == MADE_UP_START + 3 && sample->woken_ns == MADE_UP_START + 43);
	cr_assert(sample->length_ns == 50 && sample->whole_length_ns == 50 && sample->in_kernel);
	cr_assert_str_eq(bprof_state_name(sample->state), "sleeping");
	cr_assert_str_eq(sample->reason, "pipe");
	cr_assert_eq(sample->leaf->kind, BPROF_FRAME_KERNEL);
	cr_assert_str_eq(sample->chain[1]->mapping->name, "libc.so.6");

	cr_assert_eq(bprof_report_next_interval(report, &interval), 1);
	cr_assert(interval->state == BPROF_SLEEPING && interval->switched_out);
	cr_assert_eq(bprof_report_next_interval(report, &interval), 1);
	cr_assert_eq(bprof_report_next_interval(report, &interval), 0);
	cr_assert_eq(bprof_report_add_filter(report, "cpu", "0"), -EBUSY);
}

Test(library, a_summed_stretch_is_lost_time_with_totals)
{
	static const struct state_totals totals = { { 10, 20, 30, 15, 25 }, 7, 40 };
	struct made_up *made = made_up_profile(true, true);
	const struct bprof_interval *interval;

	array_push(&made->intervals, (struct interval){ MADE_UP_START, MADE_UP_START + 100,
							made_up_thread(made, "app", 1, "app", 1), 0,
							STATE_LOST, .totals = &totals });
	open_report(made_up_save(made, "a.bprof", 1));
	cr_assert_eq(bprof_report_next_interval(report, &interval), 1);
	cr_assert(interval->state == BPROF_LOST && interval->totals->switches == 7);
	cr_assert(interval->totals->state_ns[BPROF_RUNNING] == 10 &&
		  interval->totals->state_ns[BPROF_STOPPED] == 25 &&
		  interval->totals->longest_wait_ns == 40);
}

Test(library, filters_take_the_command_lines_words)
{
	open_report(made_up_save(run_and_wait(true), "a.bprof", 3));
	cr_assert_eq(bprof_report_add_filter(report, "--exclude-function", "^work$"), 0);
	cr_assert_eq(bprof_report_add_filter(report, "min-wait", "45ns"), 0);
	cr_assert_str_eq(all_samples(), "wall-clock:50:schedule<read<main ");
	cr_assert_eq(bprof_report_add_filter(report, "--time", ",10ns"), 0);
	cr_assert_str_eq(all_samples(), "wall-clock:7:schedule<read<main ");
	cr_assert_eq(bprof_report_add_filter(report, "--colour", "red"), -EINVAL);
}

Test(library, naming_is_chosen_and_only_unknown_symbols_show_their_address)
{
	struct made_up *made = made_up_another(true, false);
	struct profile *profile = made->profile;
	thread_id thread = made_up_thread(made, "app", 7, "app", 7);
	frame_id known = made_up_frame(made, FRAME_USER, "/lib/libx.so", "f");
	file_id file = profile_frame(profile, known)->file;
	frame_id frames[] = {
		profile_add_frame(profile, (struct frame){ 0x1a47, file, FRAME_USER }), known
	};
	struct source_place places[] = {
		{ profile_add_string(profile, "inner") },
		{ profile_add_string(profile, "ns::f"), profile_add_string(profile, "_ZN2ns1fEv") },
	};
	const char *build_id;

	profile_name_frame(profile, frames[0], 0x1a40, &(struct source_place){ 0 }, 1);
	profile_name_frame(profile, known, 0, places, 2);
	profile_describe_file(profile, file,
			      (struct file_details){ profile_add_string(profile, "ab12") });
	made_up_run(made, thread, "", 1)->user = profile_add_stack(profile, frames, 2);
	made_up_run(made, thread, "", 2);
	open_report(made_up_save(made, "a.bprof", 1));
	cr_assert_str_eq(all_samples(), "on-cpu:1:libx.so+0x1a40<inner<ns::f on-cpu:2:[unknown] ");
	cr_assert_eq(bprof_report_set_naming(report, BPROF_SHOW_IP), 0);
	assert_contains(all_samples(), ":libx.so+0x1a47<inner<ns::f ");
	cr_assert_eq(bprof_report_set_naming(report, BPROF_NO_INLINE | BPROF_NO_DEMANGLE), 0);
	assert_contains(all_samples(), ":libx.so+0x1a40<_ZN2ns1fEv ");

	cr_assert_eq(bprof_report_build_id(report, "/lib/libx.so", &build_id), 0);
	cr_assert_str_eq(build_id, "ab12");
	cr_assert_eq(bprof_report_build_id(report, "libx.so", &build_id), 0);
	cr_assert_eq(bprof_report_build_id(report, "liby.so", &build_id), -ENOENT);
}

Test(library, a_kallsyms_file_names_the_kernel_afterwards)
{
	struct made_up *made = made_up_another(true, false);
	frame_id frame = profile_add_frame(
		made->profile, (struct frame){ 0xffffffff81000110, FILE_KERNEL, FRAME_KERNEL });
	auto_free char *path = xasprintf("%s/kallsyms", scratch_folder());

	made_up_run(made, made_up_thread(made, "a", 1, "a", 1), "", 1)->kernel =
		profile_add_stack(made->profile, &frame, 1);
	open_report(made_up_save(made, "a.bprof", 1));
	cr_assert_str_eq(all_samples(), "on-cpu:1:[kernel] ");
	cr_assert_lt(bprof_report_set_kallsyms(report, path), 0);
	shell_ok(
		"printf 'ffffffff81000100 T vfs_read\\nffffffff81000200 T vfs_write\\n' >kallsyms");
	cr_assert_eq(bprof_report_set_kallsyms(report, path), 0);
	cr_assert_str_eq(all_samples(), "on-cpu:1:vfs_read ");
	cr_assert_lt(bprof_report_set_symfs(report, "/nowhere"), 0);
}

static void note(enum bprof_log_level level, const char *message, void *log)
{
	text_format(log, "%d %s\n", level, message);
}

Test(library, a_cut_file_opens_with_its_metadata_and_a_warning_at_the_chosen_level)
{
	struct made_up *made = run_and_wait(true);
	auto_array text_buffer log = { 0 };
	const char *value;

	profile_set_metadata(made->profile, "host", "example");

	const char *path = made_up_save(made, "a.bprof", 1);

	shell_ok("truncate -s -1 a.bprof");
	report = bprof_report_create();
	bprof_report_set_logger(report, note, &log);
	cr_assert_eq(bprof_report_set_mode(report, "on-cpu"), -EBADF);
	cr_assert_eq(log.count, 0);
	bprof_report_set_log_level(report, BPROF_LOG_WARNING);
	cr_assert_eq(bprof_report_open(report, path), 0);
	cr_assert(!strncmp(log.items, "2 The recording is cut", 22), "%s", log.items);
	cr_assert(!bprof_report_info(report)->whole);
	cr_assert_eq(bprof_report_metadata(report, "host", &value), 0);
	cr_assert_str_eq(value, "example");
	cr_assert_eq(bprof_report_metadata(report, "rate", &value), 0);
	cr_assert_str_eq(value, "1000");
	cr_assert_eq(bprof_report_metadata(report, "weather", &value), -ENOENT);
	assert_contains(log.items, "1 the recording has no metadata 'weather'");
	for (const char *const *name = bprof_report_metadata_names(report); *name; name++)
		cr_assert_eq(bprof_report_metadata(report, *name, &value), 0);
}

Test(library, an_error_is_not_the_end)
{
	const struct bprof_sample *sample;

	open_report(made_up_save(run_and_wait(true), "a.bprof", 1));
	shell_ok("truncate -s 100 a.bprof");
	for (int i = 0; i < 2; i++)
		cr_assert_eq(bprof_report_next_sample(report, &sample), -EBADMSG);
	assert_contains(bprof_report_error(report), "changed while it was read");
}

static void *add_up(void *path)
{
	struct bprof_report *own = bprof_report_create();
	const struct bprof_sample *sample;
	uintptr_t weight = 0;

	bprof_report_open(own, path);
	bprof_report_add_filter(own, "include-function", "odd");
	while (bprof_report_next_sample(own, &sample) > 0)
		weight += sample->weight_ns;
	bprof_report_destroy(own);
	return (void *)weight;
}

Test(library, threads_read_side_by_side)
{
	struct made_up *made = made_up_another(true, false);
	thread_id thread = made_up_thread(made, "a", 1, "a", 1);
	pthread_t readers[4];

	for (int i = 0; i < 4000; i++)
		made_up_run(made, thread, i % 2 ? "main odd" : "main even", 5);

	const char *path = made_up_save(made, "a.bprof", 5);

	for (size_t i = 0; i < COUNT_OF(readers); i++)
		pthread_create(&readers[i], NULL, add_up, (void *)path);
	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		void *weight;

		pthread_join(readers[i], &weight);
		cr_assert_eq((uintptr_t)weight, 10000);
	}
}
