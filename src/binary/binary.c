#include "binary/binary.h"

#include <elfutils/libdwelf.h>

#include "bpf/arch.h"

#define MAX_SEGMENTS 1024

int binary_open(int fd, struct binary **out)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));
	GElf_Phdr segment;

	elf_version(EV_CURRENT);
	binary->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!gelf_getehdr(binary->elf, &binary->header)) {
		binary_close(binary);
		return -ENOEXEC;
	}
	binary->image.at = (const u8 *)elf_rawfile(binary->elf, &binary->image.left);
	elf_cntl(binary->elf, ELF_C_FDDONE);
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(binary->elf, i, &segment); i++)
		array_push(&binary->segments, segment);
	*out = binary;
	return 0;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	elf_end(binary->elf);
	array_free(&binary->segments);
	free(binary);
}

bool binary_is_native(const struct binary *binary)
{
#ifdef ARCH_X86_64
	const unsigned machine = EM_X86_64;
#else
	const unsigned machine = EM_AARCH64;
#endif
	return binary->header.e_machine == machine &&
	       binary->header.e_ident[EI_CLASS] == ELFCLASS64 &&
	       binary->header.e_ident[EI_DATA] == ELFDATA2LSB;
}

const GElf_Phdr *binary_segment(const struct binary *binary, u32 type)
{
	array_for_each(segment, &binary->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

bool binary_address_of(const struct binary *binary, u64 offset, u64 *address)
{
	array_for_each(segment, &binary->segments) {
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static const GElf_Phdr *segment_at(const struct binary *binary, u64 address)
{
	array_for_each(segment, &binary->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

bool binary_offset_of(const struct binary *binary, u64 address, u64 *offset)
{
	const GElf_Phdr *segment = segment_at(binary, address);

	if (segment)
		*offset = address - segment->p_vaddr + segment->p_offset;
	return segment;
}

struct cursor binary_bytes_at(const struct binary *binary, u64 address)
{
	const GElf_Phdr *segment = segment_at(binary, address);

	if (!segment)
		return (struct cursor){ .failed = true };

	struct cursor bytes = cursor_at(binary->image, segment->p_offset);

	bytes.left = MIN(bytes.left, segment->p_filesz);
	return cursor_at(bytes, address - segment->p_vaddr);
}

bool binary_next_section(const struct binary *binary, struct section *section)
{
	section->handle = elf_nextscn(binary->elf, section->handle);
	return gelf_getshdr(section->handle, &section->header);
}

const char *binary_section_name(const struct binary *binary, const struct section *section)
{
	size_t names;

	if (elf_getshdrstrndx(binary->elf, &names))
		return "";
	return elf_strptr(binary->elf, names, section->header.sh_name) ?: "";
}

struct section binary_section(const struct binary *binary, const char *name)
{
	for (struct section section = { 0 }; binary_next_section(binary, &section);)
		if (!strcmp(binary_section_name(binary, &section), name))
			return section;
	return (struct section){ 0 };
}

struct cursor section_bytes(const struct section *section)
{
	if (section->header.sh_flags & SHF_COMPRESSED)
		elf_compress(section->handle, 0, 0);

	Elf_Data *data = elf_getdata(section->handle, NULL);

	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

bool binary_next_relocation(const struct binary *binary, struct relocations *walk, Elf64_Rela *out)
{
	while (!cursor_read(&walk->left, out, sizeof(*out))) {
		if (!binary_next_section(binary, &walk->section))
			return false;
		if (walk->section.header.sh_type == SHT_RELA &&
		    walk->section.header.sh_flags & SHF_ALLOC)
			walk->left = section_bytes(&walk->section);
	}
	return true;
}

struct cursor binary_build_id(const struct binary *binary)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &id);

	return size > 0 ? cursor_over(id, size) : cursor_over(NULL, 0);
}
