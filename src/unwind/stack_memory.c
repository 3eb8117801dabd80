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

static const struct page_record *find_page(const struct stack_memory *memory, u64 address)
{
	if (!memory->pages.count)
		return NULL;

	/* Unless there is a hole or a second stack, the page is where its address says. */
	size_t likely = (address - memory->pages.items[0]->address) / COPIED_PAGE;

	for (size_t i = 0; i < memory->pages.count; i++) {
		const struct page_record *page =
			memory->pages.items[(likely + i) % memory->pages.count];

		if (address - page->address < COPIED_PAGE)
			return page;
	}
	return NULL;
}

bool stack_memory_read(struct stack_memory *memory, u64 address, u64 *word)
{
	if (memory->user)
		return read_live(memory, address, word);

	const struct page_record *page = find_page(memory, address);

	return page && copy_word(page->bytes, page->address, COPIED_PAGE, address, word);
}

size_t stack_memory_copy(struct stack_memory *memory, u64 address, void *out, size_t size)
{
	const struct page_record *page;
	size_t done = 0;

	if (memory->user)
		return remote_read(memory->errands, memory->user, memory->tid, address, out, size);
	while (done < size && (page = find_page(memory, address + done))) {
		size_t offset = address + done - page->address;
		size_t part = MIN(size - done, COPIED_PAGE - offset);

		memcpy((u8 *)out + done, page->bytes + offset, part);
		done += part;
	}
	return done;
}
