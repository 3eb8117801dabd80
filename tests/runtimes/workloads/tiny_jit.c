/*
 * Makes code at one address, runs it, and then does so again under another name.
 *   tiny_jit map|buffered-map|dump|buffered-dump|silent
 * The code named "first" calls work_first(), and "second" calls work_second().
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const uint8_t caller[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
/* stp x29,x30,[sp,-16]!; mov x29,sp; blr x0; ldp x29,x30,[sp],16; ret */
static const uint32_t caller[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void work(void)
{
	for (uint64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 300000000;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 10000; i++)
			;
}

static __attribute__((noinline)) void work_first(void)
{
	work();
}

static __attribute__((noinline)) void work_second(void)
{
	work();
}

#define PUT(file, type, ...) \
	fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, file)

static FILE *open_dump(void)
{
	char path[64];

	sprintf(path, "jit-%d.dump", getpid());

	FILE *file = fopen(path, "w+");

	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
		_exit(1);
	PUT(file, uint32_t, 0x4a695444, 1, 40, 0, 0, getpid());
	PUT(file, uint64_t, read_clock(CLOCK_MONOTONIC), 0);
	return file;
}

static void dump_code(FILE *file, uint64_t at, const char *name, uint32_t line)
{
	uint64_t now = read_clock(CLOCK_MONOTONIC);

	PUT(file, uint32_t, 2, 48 + sizeof("tiny.src"));
	PUT(file, uint64_t, now, at, 1, at, line);
	fwrite("tiny.src", sizeof("tiny.src"), 1, file);
	PUT(file, uint32_t, 0, 56 + strlen(name) + 1 + sizeof(caller));
	PUT(file, uint64_t, now, 0, at, at, sizeof(caller), line);
	fwrite(name, strlen(name) + 1, 1, file);
	fwrite(caller, sizeof(caller), 1, file);
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	sprintf(path, "/tmp/perf-%d.map", getpid());
	memcpy(code, caller, sizeof(caller));
	__builtin___clear_cache(code, code + sizeof(caller));

	FILE *dump = strstr(argv[1], "dump") ? open_dump() : NULL;
	FILE *map = strstr(argv[1], "map") ? fopen(path, "a") : NULL;

	printf("%lx %zx\nready\n", (uintptr_t)code, sizeof(caller));
	fflush(stdout);
	for (int turn = 0; turn < 2; turn++) {
		const char *name = turn ? "second" : "first";

		if (dump)
			dump_code(dump, (uintptr_t)code, name, turn + 1);
		if (map)
			fprintf(map, "%lx %zx %s\n", (uintptr_t)code, sizeof(caller), name);
		if (!strstr(argv[1], "buffered"))
			fflush(NULL);
		((void (*)(void (*)(void)))code)(turn ? work_second : work_first);
	}
	return 0;
}
