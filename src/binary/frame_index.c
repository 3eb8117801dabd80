#include "binary/frame_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define FORMAT_MASK 0x0f

struct table_entry {
	int32_t code, description; /* from the start of .eh_frame_hdr */
};

/* `here` is the address of the cursor's first byte. */
static u64 read_pointer(struct cursor *cursor, u8 encoding, u64 here)
{
	u64 base = (encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel ? here : 0;

	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_udata4:
		return base + cursor_get(cursor, u32);
	case DW_EH_PE_sdata4:
		return base + cursor_get(cursor, int32_t);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_get(cursor, u64);
	default:
		cursor->failed = true;
		return 0;
	}
}

static u8 sized_encoding(const struct frame_index *index, u8 encoding)
{
	bool wide = index->binary->header.e_ident[EI_CLASS] == ELFCLASS64;

	if (encoding & FORMAT_MASK)
		return encoding;
	return encoding | (wide ? DW_EH_PE_udata8 : DW_EH_PE_udata4);
}

/* Returns the next entry's offset, or 0 at the end. */
static u64 read_entry(const struct frame_index *index, u64 offset, Dwarf_CFI_Entry *entry)
{
	Elf_Data data = { .d_buf = (void *)index->entries.at, .d_size = index->entries.left };
	Dwarf_Off next;

	if (offset >= data.d_size || dwarf_next_cfi(index->binary->header.e_ident, &data,
						    index->kind == EH_FRAME, offset, &next, entry))
		return 0;
	return next;
}

static u8 address_encoding(const struct frame_index *index, const Dwarf_CIE *cie)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (!strchr("LPR", *letter))
			continue;

		u8 encoding = sized_encoding(index, cursor_get(&data, u8));

		if (*letter == 'R')
			return encoding;
		if (*letter == 'P')
			read_pointer(&data, encoding, 0);
	}
	return sized_encoding(index, DW_EH_PE_absptr);
}

/* Empty unless the entry is a sound description of some code. */
static struct range described_range(const struct frame_index *index, const Dwarf_CFI_Entry *entry)
{
	Dwarf_CFI_Entry common;

	if (dwarf_cfi_cie_p(entry) || entry->fde.start > entry->fde.end ||
	    !read_entry(index, entry->fde.CIE_pointer, &common) || !dwarf_cfi_cie_p(&common))
		return (struct range){ 0 };

	struct cursor fields = cursor_over(entry->fde.start, entry->fde.end - entry->fde.start);
	u8 encoding = address_encoding(index, &common.cie);
	u64 start = read_pointer(&fields, encoding,
				 index->entries_address + (fields.at - index->entries.at));
	u64 end = start + read_pointer(&fields, encoding & FORMAT_MASK, 0);

	/* Linkers leave the entries of discarded functions at address 0. */
	return fields.failed || !start || end < start ? (struct range){ 0 } :
							(struct range){ start, end };
}

static bool use_linker_table(struct frame_index *index)
{
	const GElf_Phdr *segment = binary_segment(index->binary, PT_GNU_EH_FRAME);

	if (!segment)
		return false;

	struct cursor header = binary_bytes_at(index->binary, segment->p_vaddr);
	struct {
		u8 version, pointer_encoding, count_encoding, table_encoding;
	} form;

	cursor_read(&header, &form, sizeof(form));
	index->entries_address =
		read_pointer(&header, form.pointer_encoding, segment->p_vaddr + sizeof(form));

	u64 count = read_pointer(&header, form.count_encoding, 0);

	if (header.failed || form.version != 1 ||
	    form.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    count > header.left / sizeof(struct table_entry))
		return false;
	index->entries = binary_bytes_at(index->binary, index->entries_address);
	index->table = cursor_over(header.at, count * sizeof(struct table_entry));
	index->table_base = segment->p_vaddr;
	return true;
}

void frame_index_init(struct frame_index *index, const struct binary *binary,
		      enum frame_section kind)
{
	*index = (struct frame_index){ .binary = binary, .kind = kind };
	if (kind == EH_FRAME && use_linker_table(index))
		return;

	struct section section =
		binary_section(binary, kind == EH_FRAME ? ".eh_frame" : ".debug_frame");
	Dwarf_CFI_Entry entry;

	index->entries = section_bytes(&section);
	index->entries_address = section.header.sh_addr;
	for (u64 offset = 0; (offset = read_entry(index, offset, &entry));) {
		struct range range = described_range(index, &entry);

		if (range.start < range.end)
			array_push(&index->ranges, range);
	}
	array_sort(&index->ranges, compare_starts);
}

void frame_index_deinit(struct frame_index *index)
{
	array_free(&index->ranges);
}

static struct table_entry table_entry(const struct frame_index *index, size_t position)
{
	struct cursor cursor = cursor_at(index->table, position * sizeof(struct table_entry));

	return cursor_get(&cursor, struct table_entry);
}

static u64 start_at(const struct frame_index *index, size_t position)
{
	return index->ranges.count ? index->ranges.items[position].start :
				     index->table_base + table_entry(index, position).code;
}

static u64 end_at(const struct frame_index *index, size_t position)
{
	Dwarf_CFI_Entry entry;

	if (index->ranges.count)
		return index->ranges.items[position].end;

	u64 address = index->table_base + table_entry(index, position).description;

	if (!read_entry(index, address - index->entries_address, &entry))
		return 0;
	return described_range(index, &entry).end;
}

bool frame_index_find(const struct frame_index *index, u64 address, struct range *out)
{
	size_t low = 0,
	       high = index->ranges.count ?: index->table.left / sizeof(struct table_entry);

	*out = (struct range){ 0, UINT64_MAX };
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		u64 start = start_at(index, middle);

		if (start <= address) {
			low = middle + 1;
			out->start = start;
		} else {
			high = middle;
			out->end = start;
		}
	}

	u64 end = low ? end_at(index, low - 1) : 0;

	if (address < end)
		out->end = MIN(out->end, end);
	else
		out->start = MAX(out->start, end);
	return address < end;
}
