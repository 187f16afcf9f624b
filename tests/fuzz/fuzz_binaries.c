/* One ELF file that is a Python, a Go program and a V8 at once; and damage to it. */
#include <elf.h>
#include <fcntl.h>

#include "elf/elf_file.h"
#include "runtimes/go/go.h"
#include "runtimes/python/binary.h"
#include "runtimes/v8/layout.h"
#include "target_memory.h"

#define SECTIONS 6

/* Its addresses are those of the made-up memory, from whose start the file is cut. */
static GByteArray *image;
static uint64_t switch_at;

static const char strings[] = "\0.go.buildinfo\0.gopclntab\0.go.module\0_PyRuntime\0PyCode_Type\0"
			      "_PyEval_EvalFrameDefault\0Py_Version\0v8dbg_TaggedSize";

static uint32_t name_at(const char *name)
{
	return (const char *)memmem(strings, sizeof(strings), name, strlen(name)) - strings;
}

static Elf64_Shdr section(uint32_t name, uint32_t type, uint64_t address)
{
	return (Elf64_Shdr){ .sh_name = name,
			     .sh_type = type,
			     .sh_addr = address,
			     .sh_link = 1,
			     .sh_offset = address - MEMORY_START,
			     .sh_size = MEMORY_START + image->len - address };
}

static uint64_t place_symbols(void)
{
	static const char *const names[] = { "_PyRuntime", "PyCode_Type", "_PyEval", "Py_Version",
					     "v8dbg_" };
	uint64_t version = PLACE_WORDS(image, 0x030b0000);
	Elf64_Sym symbols[G_N_ELEMENTS(names)];

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		symbols[i] = (Elf64_Sym){ .st_name = name_at(names[i]),
					  .st_shndx = 1,
					  .st_value = version };
	return place_bytes(image, symbols, sizeof(symbols));
}

/* With a text start of zero, and `systemstack` as its one function. */
static uint64_t place_go_table(void)
{
	uint64_t table = PLACE_WORDS(image, 0x08010000fffffff1, 1, 0, 0, 80, 0, 0, 112, 112, 0);

	place_bytes(image, (char[32]){ "runtime.systemstack" }, 32);
	PLACE_WORDS(image, UINT64_C(16) << 32, 64, 0, 0, 0, 0, 0, 0);
	return table;
}

static void set_up(GPtrArray *seeds)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
		Elf64_Shdr sections[SECTIONS];
	} headers = { .file = { .e_ident = "\177ELF\2\1\1",
				.e_type = ET_EXEC,
				.e_machine = EM_X86_64,
				.e_version = EV_CURRENT,
				.e_phoff = sizeof(Elf64_Ehdr),
				.e_phnum = 1,
				.e_phentsize = sizeof(Elf64_Phdr),
				.e_shnum = SECTIONS,
				.e_shstrndx = 1,
				.e_shoff = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr),
				.e_shentsize = sizeof(Elf64_Shdr) } };
	uint64_t module[23] = { 0 };

	image = g_byte_array_new();
	place_bytes(image, &headers, sizeof(headers));
	switch_at = module[22] = place_bytes(
		image, (char[64]){ "\x48\xc7\xc1\xf8\xff\xff\xff\x48\x3b\x83\xb8" }, 64);
	headers.sections[1] = section(0, SHT_STRTAB, place_bytes(image, strings, sizeof(strings)));
	headers.sections[2] = section(0, SHT_DYNSYM, place_symbols());
	headers.sections[3] = section(name_at(".gopclntab"), SHT_PROGBITS, place_go_table());
	headers.sections[4] =
		section(name_at(".go.buildinfo"), SHT_PROGBITS, PLACE_WORDS(image, 0));
	headers.sections[5] = section(name_at(".go.module"), SHT_PROGBITS,
				      place_bytes(image, module, sizeof(module)));
	headers.segment =
		(Elf64_Phdr){ .p_type = PT_LOAD, .p_vaddr = MEMORY_START, .p_filesz = image->len };
	memcpy(image->data, &headers, sizeof(headers));
	add_harmless_seeds(seeds);
}

static bool read_go(const struct runtime_file *file)
{
	const struct table_reader *reader = go_runtime.table_reader;
	void *tables = reader->open(file->elf);
	struct walker walker;
	struct made_rule made;
	uint64_t start = 0;
	bool walks = go_runtime.find_walker(NULL, file, &walker) || ARCH_MACHINE != EM_X86_64;

	if (tables) {
		reader->function_at(tables, switch_at + 1, &start);
		reader->rule_at(tables, switch_at + 1, rule_begin(&made));
		reader->close(tables);
	}
	return walks && start == switch_at;
}

static bool run(struct fuzz_input *input)
{
	struct memory memory = damaged_memory(image, input);
	g_autofree char *path = scratch_path("program");
	g_autofree void *bytes = memory_copy(&memory, MEMORY_START, image->len);

	write_file(path, bytes, image->len);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(Elf) elf = elf_file_open(fd);
	struct runtime_file file = { .path = "program", .fd = fd, .elf = elf };
	struct python_interpreter python = { 0 };
	struct v8_layout v8;

	if (!elf)
		return false;
	bool is_python = python_binary_read(&file, &python);

	g_assert_false(v8_layout_read(&file, &v8));
	g_assert_cmpuint(is_python ? python.layout.frame_bytes : 0, <=, MAX_PYTHON_OBJECT_BYTES);
	return read_go(&file) && is_python;
}

const struct fuzz_target fuzz_target = { "a damaged program is read within its bounds, or refused",
					 5000, set_up, run };
