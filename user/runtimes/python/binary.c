#include "runtimes/python/binary.h"

#include <string.h>
#include <unistd.h>

#include "elf/elf_file.h"
#include "runtimes/python/layouts.h"

enum exported {
	RUNTIME,
	CODE_TYPE,
	EVALUATOR,
	VERSION,
	NEW_IN_3_10,
	EXPORT_COUNT
};

static const char *const export_names[EXPORT_COUNT] = {
	[RUNTIME] = "_PyRuntime",
	[CODE_TYPE] = "PyCode_Type",
	[EVALUATOR] = "_PyEval_EvalFrameDefault",
	[VERSION] = "Py_Version", /* from 3.11 */
	[NEW_IN_3_10] = "PyIter_Send",
};

static void find_exports(Elf *elf, uint64_t addresses[EXPORT_COUNT])
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = elf_file_section(elf, ".dynsym", &header);
	Elf_Data *table = elf_file_data(section);
	Elf_Data *strings = table ? symbol_strings(elf, section) : NULL;

	for (int i = 0; strings && gelf_getsym(table, i, &symbol); i++) {
		if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= strings->d_size)
			continue;
		for (int which = 0; which < EXPORT_COUNT; which++)
			if (g_str_equal((char *)strings->d_buf + symbol.st_name,
					export_names[which]))
				addresses[which] = symbol.st_value;
	}
}

static bool read_at(Elf *elf, int fd, uint64_t address, void *to, size_t bytes)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return pread(fd, to, bytes,
				     (off_t)(address - segment.p_vaddr + segment.p_offset)) ==
			       (ssize_t)bytes;
	return false;
}

/* Works out the sizes as the kernel does at exec, and gives the address at which code starts. */
static uint64_t measure(Elf *elf, struct python_binary *binary)
{
	uint64_t start = UINT64_MAX, code_end = 0, data_end = 0;
	GElf_Phdr segment;
	GElf_Ehdr header;

	binary->is_program = gelf_getehdr(elf, &header) && header.e_type == ET_EXEC;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		binary->is_program |= segment.p_type == PT_INTERP;
		if (segment.p_type != PT_LOAD)
			continue;
		data_end = MAX(data_end, segment.p_vaddr + segment.p_filesz);
		if (!(segment.p_flags & PF_X))
			continue;
		code_end = MAX(code_end, segment.p_vaddr + segment.p_filesz);
		if (segment.p_vaddr < start) {
			start = segment.p_vaddr;
			binary->code_offset = segment.p_offset;
		}
	}
	binary->key = (struct python_key){ code_end - start, data_end - start, 0 };
	return start;
}

/* Zero if it is none of Python 3's that we can tell. */
static uint32_t minor_version(Elf *elf, int fd, const uint64_t addresses[EXPORT_COUNT])
{
	uint32_t version = 0;

	if (!addresses[VERSION])
		return addresses[NEW_IN_3_10] ? 10 : 0;
	read_at(elf, fd, addresses[VERSION], &version, sizeof(version));
	return version >> 24 == 3 ? version >> 16 & UINT8_MAX : 0;
}

bool python_binary_read(struct mapped_file *file, struct python_binary *binary)
{
	int fd = mapped_file_fd(file);
	g_autoptr(Elf) elf = elf_file_open(fd);
	uint64_t addresses[EXPORT_COUNT] = { 0 }, runtime[DEBUG_OFFSET_WORDS] = { 0 };
	struct python_interpreter *interpreter = &binary->interpreter;

	if (elf)
		find_exports(elf, addresses);
	if (!addresses[EVALUATOR] || !addresses[CODE_TYPE])
		return false;
	uint64_t code_start = measure(elf, binary);

	interpreter->runtime = addresses[RUNTIME] - code_start;
	interpreter->code_type = addresses[CODE_TYPE] - code_start;
	interpreter->minor_version = minor_version(elf, fd, addresses);
	read_at(elf, fd, addresses[RUNTIME], runtime, sizeof(runtime));
	if (addresses[RUNTIME] && gelf_getclass(elf) == ELFCLASS64 &&
	    python_layout_of(interpreter->minor_version, runtime, &interpreter->layout))
		return true;
	warn_once("%s is a Python whose frames cannot be read, so its stacks are native only; "
		  "use 64-bit CPython 3.10 to 3.14 with the GIL",
		  mapped_file_path(file));
	return false;
}
