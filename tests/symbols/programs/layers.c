/* Spends its time in `innermost`, inlined into `middle`, inlined into `outer`. */
#include <stdlib.h>
#include <time.h>

#define INLINED static inline __attribute__((always_inline))

#ifndef SALT
#define SALT 1
#endif

long ledger;
long table[32];

#ifdef HOSTILE_NAMES
#define OUTER_SYMBOL __asm__("\"semi;colon \033[31m\377\"")
#else
#define OUTER_SYMBOL
#endif

INLINED unsigned long innermost(unsigned long value)
{
	for (int i = 0; i < 100000; i++)
		value = value * 6364136223846793005 + (value >> 17);
	return value;
}

INLINED unsigned long middle(unsigned long value)
{
	return innermost(value + SALT) ^ 5;
}

static __attribute__((noinline)) unsigned long outer(unsigned long value) OUTER_SYMBOL;

static unsigned long outer(unsigned long value)
{
	return middle(value) + 1;
}

/* Runs for the given milliseconds of CPU time. */
int main(int argc, char **argv)
{
	clock_t end = (argc > 1 ? strtol(argv[1], NULL, 10) : 0) * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		ledger = table[ledger & 31] = outer(ledger);
	return 0;
}
