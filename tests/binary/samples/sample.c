/* Never run. It includes nothing, so that it compiles for any architecture. */
int puts(const char *text);
int atoi(const char *text);
unsigned long strlen(const char *text);
void abort(void);

int counters[16];

static __attribute__((noinline)) int fill(const char *text)
{
	char *room = __builtin_alloca(strlen(text) + 1);

	room[0] = 0;
	return puts(room) + counters[atoi(text) & 15];
}

int main(int argc, char **argv)
{
	if (argc > 2)
		abort();
	return fill(argv[0]) + fill(argv[1]);
}
