#include "unwind/stack_memory.h"

#include "process/remote.h"

void stack_memory_free(struct stack_memory *memory)
{
	array_free(&memory->pages);
}

void stack_memory_reset(struct stack_memory *memory)
{
	memory->pages.count = 0;
	memory->notes = NULL;
	memory->user = NULL;
}

void stack_memory_follow(struct stack_memory *memory, struct errands *errands,
			 struct code_user *user, u32 tid)
{
	stack_memory_reset(memory);
	memory->errands = errands;
	memory->user = user;
	memory->tid = tid;
	memory->fetched_size = 0;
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
	if (copy_word(memory->fetched, memory->fetched_from, memory->fetched_size, address, word))
		return true;
	memory->fetched_from = address & ~(u64)(COPIED_PAGE - 1);
	memory->fetched_size =
		remote_read(memory->errands, memory->user, memory->tid, memory->fetched_from,
			    memory->fetched, sizeof(memory->fetched));
	return copy_word(memory->fetched, memory->fetched_from, memory->fetched_size, address,
			 word);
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
