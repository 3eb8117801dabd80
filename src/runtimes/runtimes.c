#include "runtimes/runtimes.h"

static const struct runtime *const kinds[RUNTIME_COUNT] = {
	[RUNTIME_PYTHON] = &python_runtime,
	[RUNTIME_HOTSPOT] = &hotspot_runtime,
	[RUNTIME_PERF_MAP] = &perf_map_runtime,
};

struct runtimes {
	struct runtime_host host;
	void *states[RUNTIME_COUNT];
	size_t process_count;
};

struct runtimes *runtimes_create(const struct runtime_host *host)
{
	struct runtimes *runtimes = xcalloc(1, sizeof(*runtimes));

	runtimes->host = *host;
	for (int kind = RUNTIME_NONE + 1; kind < RUNTIME_COUNT; kind++)
		runtimes->states[kind] = kinds[kind]->create(&runtimes->host);
	return runtimes;
}

void runtimes_destroy(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	for (int kind = RUNTIME_NONE + 1; kind < RUNTIME_COUNT; kind++)
		kinds[kind]->destroy(runtimes->states[kind]);
	free(runtimes);
}

bool runtimes_notice(struct runtimes *runtimes, struct process *process)
{
	for (int kind = RUNTIME_NONE + 1; kind < RUNTIME_COUNT; kind++) {
		if (kind == process->runtime)
			break;
		if (!kinds[kind]->recognise(runtimes->states[kind], process))
			continue;
		runtimes_forget(runtimes, process);
		process->runtime = kind;
		runtimes->process_count++;
		process->space.version++;
		return true;
	}
	return false;
}

void runtimes_forget(struct runtimes *runtimes, struct process *process)
{
	if (process->runtime)
		kinds[process->runtime]->forget(runtimes->states[process->runtime], process);
	runtimes->process_count -= process->runtime != RUNTIME_NONE;
	process->runtime = RUNTIME_NONE;
}

bool runtimes_in_use(const struct runtimes *runtimes)
{
	return runtimes->process_count;
}

void runtimes_tick(struct runtimes *runtimes, bool last)
{
	for (int kind = RUNTIME_NONE + 1; kind < RUNTIME_COUNT; kind++)
		if (kinds[kind]->tick)
			kinds[kind]->tick(runtimes->states[kind], last);
}

struct walk_aid runtimes_aid(const struct runtimes *runtimes, const struct process *process)
{
	if (!process->runtime)
		return (struct walk_aid){ 0 };
	return (struct walk_aid){ kinds[process->runtime]->step,
				  runtimes->states[process->runtime] };
}

void runtimes_rewrite(struct runtimes *runtimes, struct process *process,
		      struct runtime_stack *stack)
{
	if (process->runtime)
		kinds[process->runtime]->rewrite(runtimes->states[process->runtime], process,
						 stack);
}
