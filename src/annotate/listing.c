#include "annotate/listing.h"

#include "base/channel.h"
#include "base/clock.h"
#include "binary/frame_index.h"
#include "binary/go_table.h"
#include "binary/plt.h"
#include "binary/symbol_table.h"
#include "symbols/demangle.h"
#include "unwind/instructions.h"

#define PATIENCE (20 * SECOND)
#define LONGEST_FUNCTION (2 * MIB)
#define LONGEST_TARGET 120

struct request {
	u64 start, last;
};

/*
 * The answer is an enum verdict in a byte, the first address, and each instruction's size
 * and text.
 */
enum verdict {
	LISTED,
	NOT_CODE,
	FOREIGN,
	TOO_LONG,
	NO_CAPSTONE,
	VERDICT_COUNT,
};

struct program {
	struct binary *binary;
	struct symbol_table symbols;
	struct go_table go;
	struct plt plt;
};

static u64 end_of_function(const struct program *program, u64 address)
{
	const struct symbol *symbol = symbol_table_find(&program->symbols, address);
	cleanup(frame_index_deinit) struct frame_index frames;
	struct go_function go;
	struct range described;

	frame_index_init(&frames, program->binary, EH_FRAME);
	if (symbol)
		return symbol->range.end;
	if (go_table_find(&program->go, address, &go))
		return go.range.end;
	return frame_index_find(&frames, address, &described) ? described.end : address;
}

static void add_target(text_buffer *text, const struct program *program, u64 target)
{
	const struct plt_stub *stub = plt_find(&program->plt, target);
	const struct symbol *symbol = symbol_table_find(&program->symbols, target);
	auto_array text_buffer name = { 0 };
	struct go_function go;

	if (stub && stub->name)
		demangle(stub->name, &name);
	else if (symbol && symbol->range.start == target)
		demangle(symbol->name, &name);
	else if (go_table_find(&program->go, target, &go) && go.range.start == target)
		text_add(&name, go.name);
	if (name.count)
		text_format(text, " <%.*s%s>", LONGEST_TARGET, name.items, stub ? "@plt" : "");
}

/* The worker exits after one answer, so it frees nothing. */
static enum verdict list(int fd, struct request request, text_buffer *answer)
{
	struct program program = { 0 };
	u64 address;

	if (binary_open(fd, &program.binary) ||
	    !binary_address_of(program.binary, request.start, &address))
		return NOT_CODE;

	const struct machine *machine = machine_of(program.binary);

	if (!machine)
		return FOREIGN;
	symbol_table_init(&program.symbols, program.binary, NULL);
	go_table_init(&program.go, program.binary);
	plt_init(&program.plt, program.binary);
	plt_find_targets(&program.plt, program.binary);

	struct decoder *decoder = decoder_create(machine);
	struct cursor code = binary_bytes_at(program.binary, address);
	u64 size =
		MAX(end_of_function(&program, address) - address, request.last - request.start + 1);

	if (size > LONGEST_FUNCTION)
		return TOO_LONG;
	text_add_bytes(answer, (const char *)&address, sizeof(address));
	for (u64 done = 0; done < size && code.left;) {
		struct cursor here = code;
		struct instruction instruction = decoder_take(decoder, &code, address + done);

		text_add_bytes(answer, (const char *)&instruction.size, 1);
		if (!decoder_describe(decoder, here, address + done, answer))
			return NO_CAPSTONE;
		if (instruction.target)
			add_target(answer, &program, instruction.target);
		text_add_bytes(answer, "", 1);
		done += instruction.size;
	}
	return LISTED;
}

static void run_worker(int channel)
{
	auto_array byte_array message = { 0 };
	auto_array text_buffer answer = { 0 };
	int fd;

	if (channel_receive(channel, &message, &fd, NEVER))
		return;
	text_add_bytes(&answer, "", 1);

	enum verdict verdict = list(fd, *(struct request *)message.items, &answer);

	answer.items[0] = verdict;
	channel_send(channel, answer.items, answer.count, -1, NEVER);
}

static void read_answer(struct cursor answer, u64 offset, struct listing *out)
{
	text_buffer texts = { 0 };

	for (u64 address = cursor_get(&answer, u64); answer.left;) {
		u8 size = cursor_get(&answer, u8);

		array_push(&out->instructions,
			   (struct listed_instruction){ offset, address, size, texts.count });
		text_add_printable(&texts, cursor_string(&answer));
		text_add_bytes(&texts, "", 1);
		offset += size;
		address += size;
	}
	out->texts = texts;
}

int listing_read(struct nursery *nursery, int binary, u64 start, u64 last, struct listing *out,
		 struct error *error)
{
	static const char *const reasons[VERDICT_COUNT] = {
		[NOT_CODE] = "the binary has no code there",
		[FOREIGN] = "only x86-64 and arm64 code can be disassembled",
		[TOO_LONG] = "the function is longer than 2 MiB",
		[NO_CAPSTONE] = "the disassembler is missing; install libcapstone",
	};
	cleanup(worker_stop) struct worker worker = WORKER_STOPPED;
	auto_array byte_array message = { 0 };
	struct request request = { start, MAX(start, last) };
	u64 deadline = clock_now() + PATIENCE;
	int status = worker_start(nursery, run_worker, &worker);

	status =
		status ?: channel_send(worker.channel, &request, sizeof(request), binary, deadline);
	status = status ?: channel_receive(worker.channel, &message, NULL, deadline);
	if (status)
		return fail(error, -status, "the binary could not be disassembled: %m");

	struct cursor answer = cursor_over(message.items, message.count);
	u8 verdict = cursor_get(&answer, u8);

	if (verdict != LISTED)
		return fail(error, ENOEXEC, "%s",
			    reasons[verdict < VERDICT_COUNT ? verdict : NOT_CODE]);
	read_answer(answer, start, out);
	return 0;
}

void listing_free(struct listing *listing)
{
	array_free(&listing->instructions);
	array_free(&listing->texts);
}

size_t listing_find(const struct listing *listing, u64 offset)
{
	size_t before = array_count_up_to(&listing->instructions, offset);
	const struct listed_instruction *found =
		before ? &listing->instructions.items[before - 1] : NULL;

	return found && offset - found->offset < found->size ? before - 1 :
							       listing->instructions.count;
}
