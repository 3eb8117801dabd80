#include "binary/plt.h"

#include "base/table.h"

#define MAX_STUB_SIZE 64

enum role {
	FOREIGN, /* no linker's stub has it */
	PADDING,
	PLAIN,
	PUSH,
	PUSH_INDEX,
	PUSH_HEADER, /* one that only a header has */
	JUMP,
};

/* Each decoder takes one instruction at `address`, and notes any slot or index in the stub. */
typedef enum role decoder(struct cursor *code, u64 address, struct plt_stub *stub);

static enum role decode_x86_64(struct cursor *code, u64 address, struct plt_stub *stub)
{
	static const struct {
		const char *opcode;
		u8 operand_size, role;
		bool names_slot;
	} forms[] = {
		{ "\xff\x25", 4, JUMP, true },	   /* jmp *slot(%rip) */
		{ "\x68", 4, PUSH_INDEX },	   /* push $index */
		{ "\xe9", 4, JUMP },		   /* jmp header */
		{ "\xf3\x0f\x1e\xfa", 0, PLAIN },  /* endbr64 */
		{ "\xf2\xff\x25", 4, JUMP, true }, /* bnd jmp *slot(%rip) */
		{ "\xf2\xe9", 4, JUMP },	   /* bnd jmp header */
		{ "\xff\x35", 4, PUSH_HEADER },	   /* push table+8(%rip) */
		{ "\x41\xbb", 4, PLAIN },	   /* mov $index, %r11d */
		{ "\x41\x53", 0, PUSH },	   /* push %r11 */
		{ "\xcc", 0, PADDING },
		{ "\x90", 0, PADDING },
		{ "\x66", 0, PADDING },
		{ "\x0f\x1f\x40", 1, PADDING },
		{ "\x0f\x1f\x44", 2, PADDING },
		{ "\x0f\x1f", 1, PADDING },
	};

	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		size_t size = strlen(forms[i].opcode);
		int32_t operand = 0;

		if (code->left < size || memcmp(code->at, forms[i].opcode, size) != 0)
			continue;
		cursor_take(code, size);
		cursor_read(code, &operand, forms[i].operand_size);
		if (forms[i].names_slot)
			stub->slot = address + size + sizeof(operand) + operand;
		if (forms[i].role == PUSH_INDEX)
			stub->lazy_index = (u32)operand + 1;
		return forms[i].role;
	}
	return FOREIGN;
}

static enum role decode_arm64(struct cursor *code, u64 address, struct plt_stub *stub)
{
	u32 word = cursor_get(code, u32);

	if ((word & 0x9f00001f) == 0x90000010) { /* adrp x16, page */
		s64 pages = (int32_t)((word >> 5 & 0x7ffff) << 13 | (word >> 29 & 3) << 11) >> 11;

		stub->slot = (address & ~0xfffUL) + pages * 4096;
		return PLAIN;
	}
	if ((word & 0xffc003ff) == 0xf9400211) { /* ldr x17, [x16, offset] */
		stub->slot += (word >> 10 & 0xfff) * 8;
		return PLAIN;
	}
	if ((word & 0xffc003ff) == 0x91000210) /* add x16, x16, offset */
		return PLAIN;
	switch (word) {
	case 0xd503245f: /* bti c */
	case 0xd503219f: /* autia1716 */
		return PLAIN;
	case 0xa9bf7bf0: /* stp x16, x30, [sp, -16]! */
		return PUSH_HEADER;
	case 0xd61f0220: /* br x17 */
		return JUMP;
	case 0xd503201f: /* nop */
	case 0xd4207d00: /* brk */
		return PADDING;
	default:
		return FOREIGN;
	}
}

/* Takes instructions up to the last jump, and the padding after it. */
static bool read_stub(struct cursor *code, decoder *decode, struct plt_stub *stub)
{
	bool jumped = false, pushes_index = false;
	size_t pushes = 0, before = code->left;

	while (code->left && before - code->left < MAX_STUB_SIZE) {
		struct cursor rest = *code;
		struct plt_stub longer = *stub;
		enum role role = decode(&rest, stub->range.end, &longer);

		/* The jump through an unbound slot lands on the push that follows it. */
		if (jumped && role != PADDING && (role != PUSH_INDEX || pushes))
			break;
		if (role == FOREIGN || rest.failed)
			return false;
		*stub = longer;
		*code = rest;
		stub->range.end = stub->range.start + before - code->left;
		jumped = role == JUMP || (jumped && role == PADDING);
		stub->is_header |= role == PUSH_HEADER;
		pushes_index |= role == PUSH;
		if (role != PUSH && role != PUSH_INDEX && role != PUSH_HEADER)
			continue;
		if (pushes == COUNT_OF(stub->push_ends))
			return false;
		stub->push_ends[pushes++] = before - code->left;
	}
	if (stub->is_header && !pushes_index && decode == decode_x86_64)
		stub->pushed = 8;
	return jumped;
}

static void read_section(struct plt *plt, const struct section *section, decoder *decode)
{
	struct cursor code = section_bytes(section);
	u64 address = section->header.sh_addr;

	for (struct plt_stub stub;; address = stub.range.end) {
		stub = (struct plt_stub){ .range = { address, address } };
		if (!read_stub(&code, decode, &stub))
			return;
		/* A later one is the entry for lazy TLS descriptors, which is called. */
		if (address != section->header.sh_addr)
			stub.pushed = 0;
		array_push(&plt->stubs, stub);
	}
}

bool is_plt_section(const char *name)
{
	return !strcmp(name, ".plt") || !strcmp(name, ".iplt") || !strcmp(name, ".plt.sec") ||
	       !strcmp(name, ".plt.got");
}

void plt_init(struct plt *plt, const struct binary *binary)
{
	u16 machine = binary->header.e_machine;

	*plt = (struct plt){ 0 };
	if (machine != EM_X86_64 && machine != EM_AARCH64)
		return;
	for (struct section section = { 0 }; binary_next_section(binary, &section);)
		if (is_plt_section(binary_section_name(binary, &section)))
			read_section(plt, &section,
				     machine == EM_X86_64 ? decode_x86_64 : decode_arm64);
	array_sort(&plt->stubs, compare_starts);
}

void plt_deinit(struct plt *plt)
{
	array_free(&plt->stubs);
}

static void set_target(struct plt_stub *stub, const struct binary *binary,
		       const struct section *relocations, const Elf64_Rela *relocation)
{
	Elf_Scn *symbols = elf_getscn(binary->elf, relocations->header.sh_link);
	u32 type = ELF64_R_TYPE(relocation->r_info);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
		stub->ifunc = relocation->r_addend;
	else if (gelf_getshdr(symbols, &header) &&
		 gelf_getsym(elf_getdata(symbols, NULL), ELF64_R_SYM(relocation->r_info),
			     &symbol) &&
		 symbol.st_name)
		stub->name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
}

void plt_find_targets(struct plt *plt, const struct binary *binary)
{
	struct section lazy = binary_section(binary, ".rela.plt");
	struct table by_slot = { 0 };
	Elf64_Rela relocation;

	array_for_each(stub, &plt->stubs) {
		if (stub->is_header)
			continue;
		if (stub->slot) {
			table_put(&by_slot, stub->slot, stub);
			continue;
		}

		struct cursor entry = cursor_at(section_bytes(&lazy),
						(stub->lazy_index - 1) * sizeof(relocation));

		if (cursor_read(&entry, &relocation, sizeof(relocation)))
			set_target(stub, binary, &lazy, &relocation);
	}
	for (struct relocations walk = { 0 };
	     by_slot.count && binary_next_relocation(binary, &walk, &relocation);) {
		struct plt_stub *stub = table_get(&by_slot, relocation.r_offset);

		if (stub)
			set_target(stub, binary, &walk.section, &relocation);
	}
	table_free(&by_slot);
}

const struct plt_stub *plt_find(const struct plt *plt, u64 address)
{
	size_t count = array_count_up_to(&plt->stubs, address);

	return count && address < plt->stubs.items[count - 1].range.end ?
		       &plt->stubs.items[count - 1] :
		       NULL;
}
