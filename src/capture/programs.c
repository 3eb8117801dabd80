#include "capture/programs.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "bprof.skel.h"
#include "capture/host.h"

/* How a thread's stack is taken as it resumes, best first. */
enum resume_hook {
	RESUME_TRACEPOINT,
	RESUME_KPROBE,
	RESUME_NONE,
};

static void fill_settings(struct settings *settings, const struct capture_options *options,
			  const target_keys *keys)
{
	const struct targets *targets = &options->targets;

	settings->command_pid = targets->command_pid;
	settings->everything = !keys->count && !targets->command_pid;
	settings->inherit = !targets->no_inherit;
	settings->follows_switches = options->off_cpu;
	settings->every_wait = options->every_wait;
	settings->wakers = options->wakers;
	array_for_each(key, keys)
		settings->target_kinds |= 1 << key->kind;
	settings->skips_cpus = targets->cpus.count;
	memset(settings->skipped_cpus, settings->skips_cpus, sizeof(settings->skipped_cpus));
	array_for_each(cpu, &targets->cpus)
		settings->skipped_cpus[*cpu] = false;
}

static void choose_programs(struct bprof_bpf *skeleton, const struct capture_options *options,
			    enum resume_hook hook)
{
	bool waits = options->off_cpu;

	bpf_program__set_autoload(skeleton->progs.bprof_sample, options->on_cpu);
	bpf_program__set_autoload(skeleton->progs.bprof_switch, waits);
	bpf_program__set_autoload(skeleton->progs.bprof_wake, waits);
	bpf_program__set_autoload(skeleton->progs.bprof_flush, waits);
	bpf_program__set_autoload(skeleton->progs.bprof_resume, waits && hook == RESUME_TRACEPOINT);
	bpf_program__set_autoload(skeleton->progs.bprof_resume_kprobe,
				  waits && hook == RESUME_KPROBE);
	bpf_program__set_autoload(skeleton->progs.bprof_move, options->targets.cgroups.count);
}

static int attach_kprobe(struct bprof_bpf *skeleton)
{
	static const char *const names[] = { "finish_task_switch.isra.0", "finish_task_switch" };
	struct bpf_link **link = &skeleton->links.bprof_resume_kprobe;

	for (size_t i = 0; i < COUNT_OF(names) && !*link; i++)
		*link = bpf_program__attach_kprobe(skeleton->progs.bprof_resume_kprobe, false,
						   names[i]);
	return *link ? 0 : -ESRCH;
}

static void *map_values(const struct bpf_map *map, size_t size)
{
	void *values = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return values == MAP_FAILED ? NULL : values;
}

/* libbpf goes on to look for a missing hook in the modules, which takes more privilege. */
static bool lacks_hook(int status)
{
	return status == -ESRCH || status == -EPERM;
}

static int load(struct programs *programs, const struct capture_options *options,
		const target_keys *keys, const struct settings *settings, enum resume_hook hook)
{
	/* Without this, libbpf would define the probe through tracefs, where it outlives us. */
	if (hook == RESUME_KPROBE && access("/sys/bus/event_source/devices/kprobe", F_OK))
		return -ESRCH;

	struct bprof_bpf *skeleton = programs->skeleton = bprof_bpf__open();

	if (!skeleton)
		return -errno;
	programs->settings = *settings;
	programs->settings.has_resume_hook = hook != RESUME_NONE;
	skeleton->rodata->settings = programs->settings;
	choose_programs(skeleton, options, hook);
	bpf_map__set_max_entries(skeleton->maps.cpus, programs->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.buffers, programs->cpu_count * BUFFER_COUNT);
	if (!options->off_cpu)
		bpf_map__set_max_entries(skeleton->maps.seats, 1);
	bpf_map__set_max_entries(skeleton->maps.targets, MAX(keys->count, 1));

	int status = bprof_bpf__load(skeleton);

	array_for_each(key, keys)
		status = status ?:
				  bpf_map_update_elem(bpf_map__fd(skeleton->maps.targets), key, "",
						      0);
	if (!status && hook == RESUME_KPROBE)
		status = attach_kprobe(skeleton);
	status = status ?: bprof_bpf__attach(skeleton);
	if (status)
		return status;
	programs->object = skeleton->obj;
	programs->buffers_map = bpf_map__fd(skeleton->maps.buffers);
	programs->sample_program = bpf_program__fd(skeleton->progs.bprof_sample);
	programs->flush_program = bpf_program__fd(skeleton->progs.bprof_flush);
	programs->cpus =
		map_values(skeleton->maps.cpus, programs->cpu_count * sizeof(struct cpu_state));
	programs->lessons = (struct lesson_maps){
		.spaces = bpf_map__fd(skeleton->maps.spaces),
		.blocks = bpf_map__fd(skeleton->maps.blocks),
		.rules = map_values(skeleton->maps.rules, sizeof(struct rule_store)),
	};
	return programs->cpus && programs->lessons.rules ? 0 : -errno;
}

int programs_load(struct programs *programs, const struct capture_options *options,
		  const target_keys *keys, u64 period, u64 now, struct error *error)
{
	struct settings settings = { .period = period, .started_at = now };
	int status = -ESRCH;

	if (!options->verbose)
		libbpf_set_print(NULL);
	fill_settings(&settings, options, keys);
	for (int hook = RESUME_TRACEPOINT; hook <= RESUME_NONE && lacks_hook(status); hook++) {
		programs_unload(programs);
		status = load(programs, options, keys, &settings, hook);
	}
	return status ? host_refused(-status, "load the BPF programs", error) : 0;
}

void programs_set_span(struct programs *programs, u64 start, u64 end)
{
	programs->skeleton->bss->profile_start = start;
	programs->skeleton->data->profile_end = end;
}

void programs_detach(struct programs *programs)
{
	bprof_bpf__detach(programs->skeleton);
}

void programs_unload(struct programs *programs)
{
	if (programs->cpus)
		munmap((void *)programs->cpus, programs->cpu_count * sizeof(struct cpu_state));
	if (programs->lessons.rules)
		munmap(programs->lessons.rules, sizeof(struct rule_store));
	bprof_bpf__destroy(programs->skeleton);
	*programs = (struct programs){ .cpu_count = programs->cpu_count };
}

int programs_take_census(struct programs *programs, u64 waits_before, byte_array *out)
{
	auto_close int iterator =
		bpf_iter_create(bpf_link__fd(programs->skeleton->links.bprof_census));

	if (iterator < 0)
		return iterator;
	programs->skeleton->bss->census_waits_before = waits_before;
	for (;;) {
		array_reserve(out, 32 * KIB);

		ssize_t got = read(iterator, out->items + out->count, 32 * KIB);

		if (got > 0)
			out->count += got;
		else if (!got ||
			 errno != EAGAIN) /* which follows a great many tasks with no output */
			return got ? -errno : 0;
	}
}
