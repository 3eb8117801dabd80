#include "unwind/stack_memory.h"

#include <sys/uio.h>

/* Most waiting stacks fit in two pages. Reading far beyond would fault in memory for nothing. */
#define FETCH_SIZE (2 * COPIED_PAGE)

struct fetch {
	u32 tid;
	u64 address, size;
	u8 bytes[FETCH_SIZE];
};

void stack_memory_free(struct stack_memory *memory)
{
	array_free(&memory->pages);
	free(memory->fetched);
}

void stack_memory_reset(struct stack_memory *memory)
{
	memory->pages.count = 0;
	memory->user = NULL;
}

void stack_memory_follow(struct stack_memory *memory, struct errands *errands,
			 struct code_user *user, u32 tid)
{
	stack_memory_reset(memory);
	memory->errands = errands;
	memory->user = user;
	memory->tid = tid;
	if (memory->fetched)
		memory->fetched->size = 0;
}

static void run_fetch(void *argument)
{
	struct fetch *fetch = argument;
	struct iovec to = { fetch->bytes, FETCH_SIZE },
		     from = { (void *)fetch->address, FETCH_SIZE };
	ssize_t size = process_vm_readv(fetch->tid, &to, 1, &from, 1, 0);

	fetch->size = MAX(size, 0);
}

static bool copy_word(const u8 *bytes, u64 start, u64 size, u64 address, u64 *word)
{
	if (size < sizeof(*word) || address - start > size - sizeof(*word))
		return false;
	memcpy(word, bytes + (address - start), sizeof(*word));
	return true;
}

static bool read_live(struct stack_memory *memory, u64 address, u64 *word)
{
	struct fetch *fetch = memory->fetched = memory->fetched ?: xcalloc(1, sizeof(*fetch));

	if (copy_word(fetch->bytes, fetch->address, fetch->size, address, word))
		return true;
	if (memory->user->stuck)
		return false;
	fetch->tid = memory->tid;
	fetch->address = address & ~(u64)(COPIED_PAGE - 1);
	if (errand_run(memory->errands, run_fetch, free, fetch))
		return copy_word(fetch->bytes, fetch->address, fetch->size, address, word);
	memory->fetched = NULL;
	memory->user->stuck = true;
	return false;
}

bool stack_memory_read(struct stack_memory *memory, u64 address, u64 *word)
{
	if (memory->user)
		return read_live(memory, address, word);
	if (!memory->pages.count)
		return false;

	/* Unless there is a hole or a second stack, the page is where its address says. */
	size_t likely = (address - memory->pages.items[0]->address) / COPIED_PAGE;

	for (size_t i = 0; i < memory->pages.count; i++) {
		const struct page_record *page =
			memory->pages.items[(likely + i) % memory->pages.count];

		if (copy_word(page->bytes, page->address, COPIED_PAGE, address, word))
			return true;
	}
	return false;
}
