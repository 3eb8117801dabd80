#include "runtimes/exports.h"

#include "base/channel.h"
#include "base/clock.h"
#include "runtimes/cold_part.h"

#define PATIENCE (2 * SECOND)
#define SMALLEST_PAGE 4096

/*
 * A request is the mapping's offset, then the names. The answer is an export for each, as if the
 * mapping began at address 0; or nothing, if the file has none.
 */
struct exports {
	struct nursery *nursery;
	struct worker worker;
	size_t count;
	byte_array request;
	struct table answers; /* byte_array, by file and offset */
};

typedef ARRAY(const char *) name_list;

/* A mapping starts on a page, which may be before its segment does. */
static const GElf_Phdr *code_segment(const struct binary *binary, u64 offset)
{
	array_for_each(segment, &binary->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset < segment->p_offset + segment->p_filesz)
			return segment;
	return NULL;
}

static struct exported describe(const struct binary *binary, const GElf_Sym *symbol, u64 origin)
{
	struct exported found = { symbol->st_value - origin, symbol->st_size };
	struct cursor bytes = binary_bytes_at(binary, symbol->st_value);

	cursor_read(&bytes, found.initial_bytes, MIN(symbol->st_size, sizeof(found.initial_bytes)));
	if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC) {
		struct range hot = { symbol->st_value, symbol->st_value + symbol->st_size };
		struct range cold = cold_part_of(binary, hot);

		found.cold_address = cold.start - origin;
		found.cold_size = range_size(cold);
	}
	return found;
}

static bool search_section(const struct binary *binary, const struct section *section,
			   const name_list *names, u64 origin, struct exported *out)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	bool found = false;
	GElf_Sym symbol;

	for (int index = 1; gelf_getsym(data, index, &symbol); index++) {
		const char *name = elf_strptr(binary->elf, section->header.sh_link, symbol.st_name);

		if (!name || symbol.st_shndx == SHN_UNDEF)
			continue;
		for (size_t i = 0; i < names->count; i++) {
			if (!out[i].address && !strcmp(name, names->items[i])) {
				out[i] = describe(binary, &symbol, origin);
				found = true;
			}
		}
	}
	return found;
}

static bool search(const struct binary *binary, u64 offset, const name_list *names,
		   struct exported *out)
{
	const GElf_Phdr *code = code_segment(binary, offset);
	bool found = false;

	for (struct section section = { 0 }; code && binary_next_section(binary, &section);)
		if (section.header.sh_type == SHT_DYNSYM || section.header.sh_type == SHT_SYMTAB)
			found |= search_section(binary, &section, names,
						offset - code->p_offset + code->p_vaddr, out);
	return found;
}

static void answer(int channel, struct cursor request, int fd)
{
	u64 offset = cursor_get(&request, u64);
	auto_array name_list names = { 0 };
	struct binary *binary = NULL;

	while (request.left)
		array_push(&names, cursor_string(&request));

	auto_free struct exported *out = xcalloc(names.count + 1, sizeof(*out));
	bool found = !binary_open(fd, &binary) && binary_is_native(binary) &&
		     search(binary, offset, &names, out);

	channel_send(channel, out, found ? names.count * sizeof(*out) : 0, -1, NEVER);
	binary_close(binary);
}

static void serve(int channel)
{
	auto_array byte_array request = { 0 };

	for (int fd; !channel_receive(channel, &request, &fd, NEVER); close_at(&fd))
		answer(channel, cursor_over(request.items, request.count), fd);
}

struct exports *exports_create(struct nursery *nursery, const char *const *names, size_t count)
{
	struct exports *exports = xcalloc(1, sizeof(*exports));

	*exports = (struct exports){ nursery, WORKER_STOPPED, count };
	array_extend(&exports->request, sizeof(u64));
	for (size_t i = 0; i < count; i++)
		array_append(&exports->request, names[i], strlen(names[i]) + 1);
	return exports;
}

void exports_destroy(struct exports *exports)
{
	if (!exports)
		return;
	worker_stop(&exports->worker);
	table_for_each(slot, &exports->answers) {
		array_free((byte_array *)slot->value);
		free(slot->value);
	}
	table_free(&exports->answers);
	array_free(&exports->request);
	free(exports);
}

static byte_array *ask(struct exports *exports, const struct mapping *code)
{
	byte_array *answer = xcalloc(1, sizeof(*answer)), *request = &exports->request;
	struct worker *worker = &exports->worker;
	u64 deadline = clock_now() + PATIENCE;

	memcpy(request->items, &code->offset, sizeof(code->offset));
	if ((worker->channel < 0 && worker_start(exports->nursery, serve, worker)) ||
	    channel_send(worker->channel, request->items, request->count, code->file->fd,
			 deadline) ||
	    channel_receive(worker->channel, answer, NULL, deadline)) {
		worker_stop(worker);
		answer->count = 0;
	}
	if (!code_file_intact(code->file))
		answer->count = 0;
	return answer;
}

bool exports_find(struct exports *exports, const struct mapping *code, struct exported *out)
{
	memset(out, 0, exports->count * sizeof(*out));
	if (!code->file || code->file->fd < 0)
		return false;

	u64 key = (u64)code->file->number << 32 | (u32)(code->offset / SMALLEST_PAGE);
	byte_array *answer = table_get(&exports->answers, key);

	if (!answer) {
		answer = ask(exports, code);
		table_put(&exports->answers, key, answer);
	}
	if (answer->count != exports->count * sizeof(*out))
		return false;
	memcpy(out, answer->items, answer->count);
	for (size_t i = 0; i < exports->count; i++) {
		out[i].address += out[i].address ? code->start : 0;
		out[i].cold_address = out[i].cold_size ? out[i].cold_address + code->start : 0;
	}
	return true;
}
