#include "unwind/instructions.h"

#include <capstone/capstone.h>

#include "base/late_library.h"
#include "bpf/mix.h"

#define LONGEST_KNOWN 7
#define KNOWN_COUNT 8192

/* Capstone takes a microsecond for an instruction, and most of them recur. */
struct known {
	u64 key;
	struct instruction instruction;
};

struct decoder {
	const struct machine *machine;
	void *library;
	csh handle;
	__typeof__(cs_disasm_iter) *disassemble;
	cs_insn decoded;
	cs_detail detail;
	struct known *known; /* from the first use */
};

struct decoder *decoder_create(const struct machine *machine)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->machine = machine;
	decoder->decoded.detail = &decoder->detail;
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->disassemble)
		library_function(decoder->library, cs_close)(&decoder->handle);
	free(decoder->known);
	free(decoder);
}

static void load(struct decoder *decoder)
{
	if (decoder->known)
		return;

	void *library = late_library(LATE_CAPSTONE);
	bool x86 = is_x86(decoder->machine);

	decoder->known = xcalloc(KNOWN_COUNT, sizeof(*decoder->known));
	if (!library ||
	    library_function(library, cs_open)(x86 ? CS_ARCH_X86 : CS_ARCH_ARM64,
					       x86 ? CS_MODE_64 : CS_MODE_ARM, &decoder->handle))
		return;
	library_function(library, cs_option)(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->library = library;
	decoder->disassemble = library_function(library, cs_disasm_iter);
}

static bool in_group(const cs_insn *decoded, u8 group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static struct location moved(struct location location, s64 by)
{
	if (location.anchor != FROM_SP && location.anchor != FROM_FP)
		return location;
	if (by < -(1 << 29) || by > 1 << 29)
		return (struct location){ .anchor = UNKNOWABLE };
	return (struct location){ location.offset + by, location.anchor };
}

/* A register as far as it matters here. Only a whole one is `exact`. */
struct role {
	bool is_sp, is_fp, is_link, exact;
};

static struct location value_of(struct role role)
{
	if (!role.exact || role.is_link)
		return (struct location){ .anchor = UNKNOWABLE };
	return (struct location){ .anchor = role.is_sp ? FROM_SP : FROM_FP };
}

static void note_write(struct instruction *out, struct role role, struct location value)
{
	if (!role.exact)
		value.anchor = UNKNOWABLE;
	if (role.is_sp)
		out->new_sp = value;
	if (role.is_fp)
		out->new_fp = value;
	if (role.is_fp || role.is_link)
		out->saved[role.is_link].is_written = true;
}

static void note_clobber(struct instruction *out, struct role role)
{
	note_write(out, role, (struct location){ .anchor = UNKNOWABLE });
}

static void note_store(struct instruction *out, struct role role, struct location address)
{
	if (role.exact && !role.is_sp)
		out->saved[role.is_link].stored_at = address;
}

static void note_load(struct instruction *out, struct role role, struct location address)
{
	note_clobber(out, role);
	if (role.exact && !role.is_sp)
		out->saved[role.is_link].loaded_from = address;
}

static struct role x86_role(x86_reg reg)
{
	return (struct role){
		.is_sp = reg == X86_REG_RSP || reg == X86_REG_ESP || reg == X86_REG_SP ||
			 reg == X86_REG_SPL,
		.is_fp = reg == X86_REG_RBP || reg == X86_REG_EBP || reg == X86_REG_BP ||
			 reg == X86_REG_BPL,
		.exact = reg == X86_REG_RSP || reg == X86_REG_RBP,
	};
}

static struct role x86_operand_role(const cs_x86_op *operand)
{
	return x86_role(operand->type == X86_OP_REG ? operand->reg : X86_REG_INVALID);
}

static struct location x86_address(const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || operand->mem.index || operand->mem.segment)
		return (struct location){ .anchor = UNKNOWABLE };
	return moved(value_of(x86_role(operand->mem.base)), operand->mem.disp);
}

static enum control x86_control(const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_NOP:
		return PADS;
	case X86_INS_CALL:
		return CALLS;
	case X86_INS_JMP:
		return JUMPS;
	case X86_INS_RET:
		return RETURNS;
	case X86_INS_INT3:
	case X86_INS_HLT:
	case X86_INS_UD2:
	case X86_INS_ENTER:
	case X86_INS_LCALL:
	case X86_INS_LJMP:
		return TRAPS;
	default:
		if (in_group(decoded, X86_GRP_RET) || in_group(decoded, X86_GRP_IRET))
			return TRAPS;
		return in_group(decoded, X86_GRP_BRANCH_RELATIVE) ? BRANCHES : GOES_ON;
	}
}

static void reduce_x86(const cs_insn *decoded, struct instruction *out)
{
	const cs_x86 *detail = &decoded->detail->x86;
	const cs_x86_op *to = &detail->operands[0], *from = &detail->operands[1];
	const struct role sp = x86_role(X86_REG_RSP), fp = x86_role(X86_REG_RBP);
	struct role first = x86_operand_role(to), second = x86_operand_role(from);

	out->control = x86_control(decoded);
	if (out->control != GOES_ON) {
		out->target = detail->op_count && to->type == X86_OP_IMM ? to->imm : 0;
		out->is_by_register = to->type == X86_OP_REG ||
				      (to->type == X86_OP_MEM && to->mem.base != X86_REG_RIP);
		return;
	}
	switch (decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		out->new_sp = moved(value_of(sp), -8);
		note_store(out, first, out->new_sp);
		break;
	case X86_INS_POP:
	case X86_INS_POPFQ:
		out->new_sp = moved(value_of(sp), 8);
		note_load(out, first, value_of(sp));
		break;
	case X86_INS_LEAVE:
		out->new_sp = moved(value_of(fp), 8);
		note_load(out, fp, value_of(fp));
		break;
	case X86_INS_MOV:
		if (to->type == X86_OP_MEM)
			note_store(out, second, x86_address(to));
		else if (from->type == X86_OP_MEM)
			note_load(out, first, x86_address(from));
		else
			note_write(out, first, value_of(second));
		break;
	case X86_INS_LEA:
		note_write(out, first, x86_address(from));
		break;
	case X86_INS_ADD:
	case X86_INS_SUB:
		if (from->type == X86_OP_IMM && from->imm == (int32_t)from->imm)
			note_write(out, first,
				   moved(value_of(first),
					 decoded->id == X86_INS_ADD ? from->imm : -from->imm));
		else
			note_clobber(out, first);
		break;
	case X86_INS_XCHG:
	case X86_INS_XADD:
	case X86_INS_MULX:
		note_clobber(out, second);
		note_clobber(out, first);
		break;
	case X86_INS_CMP:
	case X86_INS_TEST:
		break;
	default:
		note_clobber(out, first);
	}
}

static struct role arm64_role(arm64_reg reg)
{
	return (struct role){
		.is_sp = reg == ARM64_REG_SP || reg == ARM64_REG_WSP,
		.is_fp = reg == ARM64_REG_X29 || reg == ARM64_REG_W29,
		.is_link = reg == ARM64_REG_X30 || reg == ARM64_REG_W30,
		.exact = reg == ARM64_REG_SP || reg == ARM64_REG_X29 || reg == ARM64_REG_X30,
	};
}

static struct role arm64_operand_role(const cs_arm64_op *operand)
{
	return arm64_role(operand->type == ARM64_OP_REG ? operand->reg : ARM64_REG_INVALID);
}

static enum control arm64_control(const cs_insn *decoded)
{
	switch (decoded->id) {
	case ARM64_INS_NOP:
		return PADS;
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		return CALLS;
	case ARM64_INS_B:
		return decoded->detail->arm64.cc == ARM64_CC_INVALID ? JUMPS : BRANCHES;
	case ARM64_INS_BR:
		return JUMPS;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return BRANCHES;
	case ARM64_INS_RET:
		return decoded->detail->arm64.op_count ? JUMPS : RETURNS;
	case ARM64_INS_BRK:
	case ARM64_INS_HLT:
		return TRAPS;
	default:
		return GOES_ON;
	}
}

/* The operands are the registers, the memory, and perhaps a step that is added afterwards. */
static void reduce_arm64_access(const cs_insn *decoded, size_t register_count,
				struct instruction *out)
{
	const cs_arm64 *detail = &decoded->detail->arm64;
	const cs_arm64_op *memory = &detail->operands[register_count], *step = memory + 1;
	struct role base = arm64_role(memory->mem.base);
	struct location address = moved(value_of(base), memory->mem.disp);
	bool stores = decoded->id == ARM64_INS_STP || decoded->id == ARM64_INS_STR ||
		      decoded->id == ARM64_INS_STUR;

	if (memory->mem.index)
		address.anchor = UNKNOWABLE;
	for (size_t i = 0; i < register_count; i++)
		(stores ? note_store : note_load)(out, arm64_operand_role(&detail->operands[i]),
						  moved(address, 8 * i));
	if (register_count + 1 == detail->op_count) {
		if (detail->writeback)
			note_write(out, base, address);
	} else if (step->type == ARM64_OP_IMM) {
		note_write(out, base, moved(address, step->imm));
	} else {
		note_clobber(out, base);
	}
}

static void reduce_arm64(const cs_insn *decoded, struct instruction *out)
{
	const cs_arm64 *detail = &decoded->detail->arm64;
	const cs_arm64_op *operands = detail->operands, *amount = &operands[2];
	struct role first = arm64_operand_role(&operands[0]);
	struct location source = value_of(arm64_operand_role(&operands[1]));

	out->control = arm64_control(decoded);
	out->saved[SAVED_LINK].is_written = out->control == CALLS;
	if (out->control != GOES_ON) {
		if (detail->op_count && operands[detail->op_count - 1].type == ARM64_OP_IMM)
			out->target = operands[detail->op_count - 1].imm;
		out->is_by_register = !out->target;
		return;
	}
	for (size_t i = 0; i < detail->op_count; i++) {
		if (operands[i].type == ARM64_OP_MEM) {
			reduce_arm64_access(decoded, i, out);
			return;
		}
	}
	if (decoded->id == ARM64_INS_MOV)
		note_write(out, first, source);
	else if ((decoded->id == ARM64_INS_ADD || decoded->id == ARM64_INS_SUB) &&
		 amount->type == ARM64_OP_IMM)
		note_write(out, first,
			   moved(source, (decoded->id == ARM64_INS_ADD ? 1 : -1) *
						 (amount->imm << amount->shift.value)));
	else if (decoded->id != ARM64_INS_CMP)
		note_clobber(out, first);
}

static bool disassemble(struct decoder *decoder, struct cursor code, u64 address)
{
	load(decoder);
	return decoder->disassemble && decoder->disassemble(decoder->handle, &code.at, &code.left,
							    &address, &decoder->decoded);
}

/* The slot for an instruction of this size, and its key: its bytes, under a bit that marks their
 * end. */
static struct known *known_slot(struct decoder *decoder, u64 bytes, size_t size, u64 *key)
{
	*key = (bytes & ((1ULL << 8 * size) - 1)) | 1ULL << 8 * size;
	return &decoder->known[mix(0, *key) % KNOWN_COUNT];
}

static bool is_lone_prefix(const cs_insn *decoded)
{
	static const u8 prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x48, 0x64, 0x65,
				       0x66, 0x67, 0x9b, 0xf0, 0xf2, 0xf3 };

	return decoded->size == 1 && memchr(prefixes, decoded->bytes[0], sizeof(prefixes));
}

static struct instruction moved_to(struct instruction instruction, u64 address)
{
	if (instruction.target)
		instruction.target += address - instruction.address;
	instruction.address = address;
	return instruction;
}

/* No instruction is the start of another, so at most one size matches. */
static struct instruction decode(struct decoder *decoder, struct cursor code, u64 address)
{
	struct instruction out = { .address = address, .control = TRAPS };
	size_t most = MIN(code.left, LONGEST_KNOWN);
	bool x86 = is_x86(decoder->machine);
	u64 bytes = 0, key;

	load(decoder);
	memcpy(&bytes, code.at, most);
	for (size_t size = x86 ? 1 : 4; size <= most; size++) {
		const struct known *known = known_slot(decoder, bytes, size, &key);

		if (known->key == key)
			return moved_to(known->instruction, address);
	}
	if (!disassemble(decoder, code, address)) {
		out.size = MIN(code.left, x86 ? 1 : 4);
		return out;
	}
	out.size = decoder->decoded.size;
	(x86 ? reduce_x86 : reduce_arm64)(&decoder->decoded, &out);
	if (out.control != CALLS && out.control != JUMPS && out.control != BRANCHES)
		out.target = 0;
	/* Capstone gives a prefix that fits nothing after it as an instruction of its own. */
	if (out.size <= most && !is_lone_prefix(&decoder->decoded)) {
		struct known *known = known_slot(decoder, bytes, out.size, &key);

		*known = (struct known){ key, out };
	}
	return out;
}

struct instruction decoder_take(struct decoder *decoder, struct cursor *code, u64 address)
{
	struct instruction out = decode(decoder, *code, address);

	cursor_take(code, out.size);
	return out;
}

bool decoder_describe(struct decoder *decoder, struct cursor code, u64 address, text_buffer *text)
{
	const cs_insn *decoded = &decoder->decoded;

	if (!disassemble(decoder, code, address))
		text_add(text, "(unknown)");
	else
		text_format(text, *decoded->op_str ? "%-7s %s" : "%s%s", decoded->mnemonic,
			    decoded->op_str);
	return decoder->disassemble;
}
