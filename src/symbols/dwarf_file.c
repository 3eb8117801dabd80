#include "symbols/dwarf_file.h"

#include <gelf.h>
#include <libdeflate.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <zstd.h>

#define HUGE_PAGE (2 * MIB)
#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

#ifdef __x86_64__
#define SYSCALL_RESULT(context) ((context)->uc_mcontext.gregs[REG_RAX])
#else
#define SYSCALL_RESULT(context) ((context)->uc_mcontext.regs[0])
#endif

static bool is_needed(const char *section)
{
	static const char *const needed[] = {
		".debug_info",	".debug_abbrev", ".debug_str",	    ".debug_str_offsets",
		".debug_line",	".debug_addr",	 ".debug_line_str", ".debug_rnglists",
		".debug_types", ".debug_ranges",
	};

	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (!strcmp(section, needed[i]))
			return true;
	return false;
}

static bool inflate_into(void *out, const GElf_Chdr *header, const void *bytes, size_t size)
{
	if (header->ch_type == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(out, header->ch_size, bytes, size) == header->ch_size;

	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool done = inflater && header->ch_type == ELFCOMPRESS_ZLIB &&
		    !libdeflate_zlib_decompress(inflater, bytes, size, out, header->ch_size, NULL);

	libdeflate_free_decompressor(inflater);
	return done;
}

/* In huge pages, to spare a short run thousands of page faults. NULL if it is too much. */
static void *allocate(size_t size)
{
	void *bytes;

	if (size < HUGE_PAGE / 2)
		return malloc(size);
	size = MAX(size, roundup(size, HUGE_PAGE));
	if (posix_memalign(&bytes, HUGE_PAGE, size))
		return NULL;
	madvise(bytes, size, MADV_HUGEPAGE);
	return bytes;
}

/* What has been inflated is not read again, so it need not stay in memory. */
static void forget_pages(const Elf_Data *data)
{
	uintptr_t page = getpagesize(), start = roundup((uintptr_t)data->d_buf, page);
	uintptr_t end = ((uintptr_t)data->d_buf + data->d_size) / page * page;

	if (start < end)
		madvise((void *)start, end - start, MADV_DONTNEED);
}

static bool inflate_section(struct dwarf_file *file, Elf_Scn *section, Elf_Data *data)
{
	size_t header_size = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr header;
	void *inflated = gelf_getchdr(section, &header) ? allocate(header.ch_size) : NULL;

	array_push(&file->inflated, inflated);
	if (!inflated || !inflate_into(inflated, &header, (u8 *)data->d_buf + header_size,
				       data->d_size - header_size))
		return false;
	forget_pages(data);
	data->d_buf = inflated;
	data->d_size = header.ch_size;
	return true;
}

/* Left to itself, libdw inflates every section, slowly, and knows nothing of zstd. */
static bool inflate_sections(struct dwarf_file *file)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED))
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		if (!data)
			return false;
		if (!is_needed(elf_strptr(file->elf, names, header.sh_name) ?: ""))
			data->d_size = 0;
		else if (!inflate_section(file, section, data))
			return false;
		data->d_type = ELF_T_BYTE;
		header.sh_flags &= ~(u64)SHF_COMPRESSED;
		gelf_update_shdr(section, &header);
	}
	return true;
}

struct dwarf_file *dwarf_file_open(int fd)
{
	struct dwarf_file *file = xcalloc(1, sizeof(*file));

	elf_version(EV_CURRENT);
	file->fd = dup(fd);
	file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
	/*
	 * libdw seeks a split unit with a relative path only if it can resolve this descriptor's
	 * own path, which may be closed to us. The file is mapped by now, so any will do.
	 */
	dup2(STDIN_FILENO, file->fd);
	if (file->elf && inflate_sections(file))
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (file->dwarf)
		return file;
	dwarf_file_close(file);
	return NULL;
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	close_at(&file->fd);
	array_for_each(bytes, &file->inflated)
		free(*bytes);
	array_free(&file->inflated);
	free(file);
}

static void yield_standard_input(int number, siginfo_t *info, void *context)
{
	int fd = dup(STDIN_FILENO);

	SYSCALL_RESULT((ucontext_t *)context) = fd < 0 ? -EMFILE : fd;
}

int forbid_opening_files(void)
{
	struct sigaction action = { .sa_sigaction = yield_standard_input, .sa_flags = SA_SIGINFO };
	/* glibc opens everything through openat. */
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT_OF(steps), steps };

	if (sigaction(SIGSYS, &action, NULL) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return -errno;
	return 0;
}

bool dwarf_split_unit(Dwarf_Die *skeleton, int fd, Dwarf_Die *out)
{
	auto_close int null = dup(STDIN_FILENO);

	dup2(fd, STDIN_FILENO);

	bool found =
		!dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, out, NULL, NULL, NULL) && out->addr;

	dup2(null, STDIN_FILENO);
	return found;
}
