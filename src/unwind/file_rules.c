#include "unwind/file_rules.h"

#include "binary/frame_index.h"
#include "unwind/cfi_rules.h"
#include "unwind/flow_rules.h"
#include "unwind/go_rules.h"
#include "unwind/stub_rules.h"
#include "unwind/v8_rules.h"

/* Nearly every program has a small gap, in its start files: not worth a large symbol table. */
#define LOADER_ENTRY_SIZE 160
#define SMALL_GAP 512
#define SMALL_FILE MIB

#define X86_HIGH_REGISTER 0x41
#define X86_PUSH 0x50

struct file_rules {
	const struct binary *binary;
	const struct machine *machine;
	u64 entry;
	bool is_program;
	ARRAY(struct range) code; /* but for the PLT */
	struct frame_index eh_frames;
	Dwarf_CFI *eh_cfi;
	struct plt plt;
	struct go_table go;
	struct decoder *decoder;

	/* These are read when a gap first needs them. */
	struct frame_index debug_frames;
	Dwarf *dwarf;
	struct symbol_table symbols; /* near the view */
	bool has_symbols;
};

/* A library's entry point may be any function, unless it is the loader, which needs no other. */
static u64 entry_of(const struct binary *binary, bool is_program)
{
	const GElf_Phdr *dynamic = binary_segment(binary, PT_DYNAMIC);

	if (is_program || !dynamic)
		return binary->header.e_entry;

	struct cursor tags = binary_bytes_at(binary, dynamic->p_vaddr);

	for (Elf64_Dyn tag; cursor_read(&tags, &tag, sizeof(tag)) && tag.d_tag != DT_NULL;)
		if (tag.d_tag == DT_NEEDED)
			return 0;
	return binary->header.e_entry;
}

static void find_code(struct file_rules *rules)
{
	const struct binary *binary = rules->binary;

	for (struct section section = { 0 }; binary_next_section(binary, &section);)
		if (section.header.sh_flags & SHF_EXECINSTR &&
		    !is_plt_section(binary_section_name(binary, &section)))
			array_push(&rules->code, section_range(&section));
	if (rules->code.count)
		return;
	array_for_each(segment, &binary->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			array_push(&rules->code,
				   { segment->p_vaddr, segment->p_vaddr + segment->p_filesz });
}

struct file_rules *file_rules_create(const struct binary *binary)
{
	struct file_rules *rules = xcalloc(1, sizeof(*rules));

	rules->binary = binary;
	rules->machine = machine_of(binary);
	if (!rules->machine)
		return rules;
	rules->is_program = binary->header.e_type == ET_EXEC || binary_segment(binary, PT_INTERP);
	rules->entry = entry_of(binary, rules->is_program);
	find_code(rules);
	frame_index_init(&rules->eh_frames, binary, EH_FRAME);
	rules->eh_cfi = dwarf_getcfi_elf(binary->elf);
	plt_init(&rules->plt, binary);
	go_table_init(&rules->go, binary);
	rules->decoder = decoder_create(rules->machine);
	return rules;
}

void file_rules_destroy(struct file_rules *rules)
{
	if (!rules)
		return;
	dwarf_end(rules->dwarf);
	frame_index_deinit(&rules->debug_frames);
	decoder_destroy(rules->decoder);
	plt_deinit(&rules->plt);
	dwarf_cfi_end(rules->eh_cfi);
	frame_index_deinit(&rules->eh_frames);
	array_free(&rules->code);
	free(rules);
}

/* Whether it has only the bytes of fillers, with which no code can call or return. */
static bool is_padding(const struct file_rules *rules, struct range range)
{
	static const u8 x86[] = {
		0x00, 0x0f, 0x1f, 0x2e, 0x40, 0x44, 0x66, 0x80, 0x84, 0x90, 0xcc
	};
	static const u8 arm64[] = { 0x00, 0x03, 0x1f, 0x20, 0xd4, 0xd5 };
	struct cursor code = binary_bytes_at(rules->binary, range.start);

	for (size_t i = 0; i < MIN(code.left, range_size(range)); i++)
		if (is_x86(rules->machine) ? !memchr(x86, code.at[i], sizeof(x86)) :
					     !memchr(arm64, code.at[i], sizeof(arm64)))
			return false;
	return true;
}

/* glibc's loader starts by passing on its stack pointer, which is plain without a disassembler. */
static bool is_loader(const struct file_rules *rules)
{
	const char *x86 = "\x48\x89\xe7\xe8";	/* mov %rsp, %rdi; call */
	const char *arm64 = "\xe0\x03\x00\x91"; /* mov x0, sp */
	struct cursor code = binary_bytes_at(rules->binary, rules->entry);

	return !rules->is_program && code.left >= 24 &&
	       memmem(code.at, 24, is_x86(rules->machine) ? x86 : arm64, 4);
}

static void paint_gap(struct file_rules *rules, struct canvas *canvas, struct range gap)
{
	const struct symbol_table no_symbols = { 0 };
	struct flow_hints hints = { rules->machine, rules->binary, &no_symbols,	     &rules->plt,
				    rules->decoder, rules->entry,  rules->is_program };

	if (range_size(gap) > SMALL_GAP || rules->binary->image.left < SMALL_FILE) {
		if (!rules->has_symbols)
			symbol_table_init_within(&rules->symbols, rules->binary,
						 flow_window(canvas->view));
		rules->has_symbols = true;
		hints.symbols = &rules->symbols;
	}
	paint_v8_rules(canvas, rules->machine, rules->binary, rules->decoder, gap);
	paint_flow_rules(canvas, &hints, gap);
	if (range_has(gap, rules->entry) && gap.end - rules->entry <= LOADER_ENTRY_SIZE &&
	    is_loader(rules))
		canvas_paint(canvas, (struct range){ rules->entry, gap.end },
			     (struct rule){ RULE_ROOT });
}

static bool starts_with_push(const struct file_rules *rules, u64 address)
{
	struct cursor code = binary_bytes_at(rules->binary, address);
	u8 opcode = cursor_get(&code, u8);

	if (opcode == X86_HIGH_REGISTER)
		opcode = cursor_get(&code, u8);
	return is_x86(rules->machine) && (opcode & ~7) == X86_PUSH;
}

static void paint_described(struct file_rules *rules, struct canvas *canvas, Dwarf_CFI *cfi,
			    struct range range)
{
	if (range.start == rules->entry && (rules->is_program || is_loader(rules))) {
		canvas_paint(canvas, range, (struct rule){ RULE_ROOT });
	} else if (paint_cfi_rules(canvas, rules->machine, cfi, range) &&
		   starts_with_push(rules, range.start)) {
		/* Assembly that only marks its start and end, such as glibc's __mpn_addmul_1. */
		canvas_paint(canvas, range, (struct rule){ RULE_NONE });
		paint_gap(rules, canvas, range);
	}
}

/* Paints the function or the gap at an address in `code`, and returns where that ends. */
static u64 paint_piece(struct file_rules *rules, struct canvas *canvas, struct range code,
		       u64 address)
{
	struct range gap, piece;

	if (frame_index_find(&rules->eh_frames, address, &piece)) {
		paint_described(rules, canvas, rules->eh_cfi, piece);
		return piece.end;
	}
	gap = range_overlap(piece, code);
	if (is_padding(rules, range_overlap(gap, canvas->view)))
		return gap.end;
	if (!rules->debug_frames.binary)
		frame_index_init(&rules->debug_frames, rules->binary, DEBUG_FRAME);
	if (frame_index_find(&rules->debug_frames, address, &piece)) {
		rules->dwarf =
			rules->dwarf ?: dwarf_begin_elf(rules->binary->elf, DWARF_C_READ, NULL);
		paint_described(rules, canvas, dwarf_getcfi(rules->dwarf),
				range_overlap(gap, piece));
		return MIN(gap.end, piece.end);
	}
	gap = range_overlap(gap, piece);
	if (!is_padding(rules, range_overlap(gap, canvas->view)))
		paint_gap(rules, canvas, gap);
	return gap.end;
}

static void paint_code(struct file_rules *rules, struct canvas *canvas, struct range code)
{
	struct range left = range_overlap(code, canvas->view);

	while (left.start < left.end)
		left.start = paint_piece(rules, canvas, code, left.start);
}

static void paint_view(struct file_rules *rules, struct canvas *canvas)
{
	struct range go = rules->go.text;

	array_for_each(code, &rules->code) {
		paint_code(rules, canvas, range_overlap(*code, (struct range){ 0, go.start }));
		paint_code(rules, canvas,
			   range_overlap(*code, (struct range){ go.end, UINT64_MAX }));
	}
	paint_go_rules(canvas, rules->machine, rules->binary, &rules->go, rules->decoder);
	paint_plt_rules(canvas, rules->machine, &rules->plt);
	paint_idiom_rules(canvas, rules->machine, rules->binary);
	symbol_table_deinit(&rules->symbols);
	rules->has_symbols = false;
}

void file_rules_paint(struct file_rules *rules, u32 block, struct canvas *canvas)
{
	struct range wanted = { (u64)block * RULE_BLOCK_SIZE, ((u64)block + 1) * RULE_BLOCK_SIZE };

	array_for_each(segment, &rules->binary->segments) {
		struct range offsets = range_overlap(
			wanted,
			(struct range){ segment->p_offset, segment->p_offset + segment->p_filesz });
		u64 address = offsets.start - segment->p_offset + segment->p_vaddr;

		if (!rules->machine || segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    !range_size(offsets))
			continue;
		canvas->view = (struct range){ address, address + range_size(offsets) };
		canvas->view_offset = offsets.start - wanted.start;
		paint_view(rules, canvas);
	}
}
