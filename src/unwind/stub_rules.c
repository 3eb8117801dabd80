#include "unwind/stub_rules.h"

#define PLT_ENTRY_SIZE 16
#define ARM64_SIGINFO_SIZE 128
#define ANY_BYTE '?'
#define MAX_IDIOM_SIZE 32

static void paint_stub(struct canvas *canvas, const struct machine *machine,
		       const struct plt_stub *stub)
{
	struct rule rule = leaf_rule(machine, stub->pushed);

	/* All such entries have the same rule, and so make one row. */
	if (is_x86(machine) && stub->lazy_index && !stub->push_ends[1] &&
	    range_size(stub->range) == PLT_ENTRY_SIZE && !(stub->range.start % PLT_ENTRY_SIZE)) {
		rule.kind = RULE_PLT;
		rule.cfa_addend = stub->push_ends[0];
		canvas_paint(canvas, stub->range, rule);
		return;
	}
	canvas_paint(canvas, stub->range, rule);
	for (size_t i = 0; i < COUNT_OF(stub->push_ends) && stub->push_ends[i]; i++) {
		rule.cfa_offset += is_x86(machine) ? 8 : 16;
		canvas_paint(
			canvas,
			(struct range){ stub->range.start + stub->push_ends[i], stub->range.end },
			rule);
	}
}

void paint_plt_rules(struct canvas *canvas, const struct machine *machine, const struct plt *plt)
{
	size_t first = array_count_up_to(&plt->stubs, canvas->view.start);

	for (size_t i = first ? first - 1 : 0;
	     i < plt->stubs.count && plt->stubs.items[i].range.start < canvas->view.end; i++)
		paint_stub(canvas, machine, &plt->stubs.items[i]);
}

struct idiom {
	u16 elf_machine;
	const char *bytes;
	u8 size;
	u8 kind;
	u8 from, to; /* the part that gets the rule */
	/* Its start is used as a return address, so it is looked up at the padding before it. */
	bool is_returned_to;
};

#define BYTES(literal) literal, sizeof(literal) - 1

/* mov x8, __NR_clone; svc 0 */
#define ARM64_CLONE "\x88\x1b\x80\xd2\x01\x00\x00\xd4"
/* mov $__NR_rt_sigreturn, %rax; syscall */
#define X86_SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
/* syscall; test %eax, %eax; jne parent; xor %ebp, %ebp; pop %rdi; call *%r9; then exit */
#define MUSL_X86_CLONE "\x0f\x05\x85\xc0\x75\x0f\x31\xed\x5f\x41\xff\xd1????????\xf4\xc3"

static const struct idiom idioms[] = {
	/* glibc's clone and clone3: syscall; test %rax, %rax; jl; je child; ret; xor %ebp, %ebp */
	{ EM_X86_64, BYTES("\x0f\x05\x48\x85\xc0\x7c?\x74\x01\xc3\x31\xed"), RULE_CLONE, 0, 10 },
	{ EM_X86_64, BYTES(MUSL_X86_CLONE), RULE_CLONE, 0, 22 },
	{ EM_X86_64, BYTES(MUSL_X86_CLONE), RULE_ROOT, 6, 21 },
	/* The signal return, which in Go ends with int3 */
	{ EM_X86_64, BYTES(X86_SIGRETURN), RULE_SIGNAL, 0, 9, true },
	{ EM_X86_64, BYTES(X86_SIGRETURN "\xcc"), RULE_SIGNAL, 9, 10 },
	/* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi; two calls */
	{ EM_X86_64, BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff\x74?\xe8???????\xe8????"),
	  RULE_ROOT, 0, 25, true },

	/* glibc's clone and clone3: svc 0; cmp x0, 0; b.eq child; b.lt; ret */
	{ EM_AARCH64,
	  BYTES("\x01\x00\x00\xd4\x1f\x00\x00\xf1?\x00\x00\x54?\x00\x00\x54\xc0\x03\x5f\xd6"),
	  RULE_CLONE, 4, 12 },
	/* musl's clone: cbz x0, child; ret; and the child's code up to its call */
	{ EM_AARCH64, BYTES(ARM64_CLONE "\x40\x00\x00\xb4\xc0\x03\x5f\xd6"), RULE_CLONE, 8, 16 },
	{ EM_AARCH64, BYTES("\xe1\x03\xc1\xa8\x20\x00\x3f\xd6\xa8\x0b\x80\xd2"), RULE_ROOT, 0, 12 },
	/* The vDSO's and musl's signal return: mov x8, __NR_rt_sigreturn; svc 0 */
	{ EM_AARCH64, BYTES("\x68\x11\x80\xd2\x01\x00\x00\xd4"), RULE_SIGNAL, 0, 8, true },
	/* glibc's __startcontext: mov x0, x19; cbnz x0, setcontext; b exit */
	{ EM_AARCH64, BYTES("\xe0\x03\x13\xaa??\xff\xb5"), RULE_ROOT, 0, 0, true },
};

static struct rule idiom_rule(const struct machine *machine, enum rule_kind kind)
{
	struct rule rule = kind == RULE_CLONE ? leaf_rule(machine, 0) : (struct rule){ 0 };

	rule.kind = kind;
	if (kind == RULE_SIGNAL) {
		rule.cfa_register = machine->sp;
		rule.cfa_offset = is_x86(machine) ? 0 : ARM64_SIGINFO_SIZE;
	}
	return rule;
}

/* The next match, or NULL. */
static const u8 *find_idiom(const struct idiom *idiom, const u8 *from, const u8 *end)
{
	const char *wild = memchr(idiom->bytes, ANY_BYTE, idiom->size);
	size_t fixed = wild ? wild - idiom->bytes : idiom->size;

	for (; (from = memmem(from, end - from, idiom->bytes, fixed)); from++) {
		size_t same = fixed;

		while (same < idiom->size && from + same < end &&
		       (idiom->bytes[same] == ANY_BYTE || (u8)idiom->bytes[same] == from[same]))
			same++;
		if (same == idiom->size)
			return from;
	}
	return NULL;
}

void paint_idiom_rules(struct canvas *canvas, const struct machine *machine,
		       const struct binary *binary)
{
	u64 offset;

	if (!binary_offset_of(binary, canvas->view.start, &offset))
		return;

	/* An idiom may straddle either edge. */
	u64 before = MIN(offset, MAX_IDIOM_SIZE);
	struct cursor code = cursor_at(binary->image, offset - before);
	size_t size = MIN(code.left, before + range_size(canvas->view) + MAX_IDIOM_SIZE);

	for (const struct idiom *idiom = idioms; size && idiom < idioms + COUNT_OF(idioms);
	     idiom++) {
		if (idiom->elf_machine != machine->elf_machine)
			continue;
		for (const u8 *at = code.at; (at = find_idiom(idiom, at, code.at + size)); at++) {
			u64 start = canvas->view.start - before + (at - code.at);
			struct range range = { start + idiom->from, start + idiom->to };

			if (idiom->is_returned_to && canvas_is_blank(canvas, start - 1))
				range.start--;
			/* That is where a thread is while the kernel carries out the return. */
			if (idiom->kind == RULE_SIGNAL && canvas_is_blank(canvas, range.end))
				range.end++;
			canvas_paint(canvas, range, idiom_rule(machine, idiom->kind));
		}
	}
}
