/* One function, told of both in a jitdump file and through GDB's interface; and damage to both. */
#include <elf.h>
#include <fcntl.h>

#include "runtimes/jit/gdb_list.h"
#include "runtimes/jit/jitdump.h"
#include "target_memory.h"

static const char eh_frame[48] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
				 "\x10\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x10\0\0\0\0\x44\x0e\x20";
static const char names[] = "\0.eh_frame\0.symtab\0julia_work_1";

static GByteArray *image;
static uint64_t code, descriptor;
static size_t dump_bytes;

static void place_dump(void)
{
	PLACE_WORDS(image, 0x4a695444, 16, 4 | (40 + sizeof(eh_frame)) << 32, 0, sizeof(eh_frame),
		    0, 0);
	g_byte_array_append(image, (const uint8_t *)eh_frame, sizeof(eh_frame));
	const uint64_t load[] = { UINT64_C(64) << 32, 0, 0, 0, 0x5000, 16, 0, 0x6b726f77 };

	g_byte_array_append(image, (const uint8_t *)load, sizeof(load));
	dump_bytes = image->len;
}

static void place_object(uint64_t tables)
{
	struct object {
		Elf64_Ehdr header;
		Elf64_Shdr sections[5];
		Elf64_Sym symbol;
		char names[sizeof(names)];
	} object = {
		.header = { .e_ident = "\177ELF\2\1\1",
			    .e_type = ET_REL,
			    .e_machine = ARCH_MACHINE,
			    .e_version = EV_CURRENT,
			    .e_shoff = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 5,
			    .e_shstrndx = 4 },
		.sections = { [1] = { .sh_type = SHT_PROGBITS, .sh_addr = code },
			      { .sh_name = 1,
				.sh_type = SHT_PROGBITS,
				.sh_addr = tables,
				.sh_size = sizeof(eh_frame) },
			      { .sh_name = 11,
				.sh_type = SHT_SYMTAB,
				.sh_link = 4,
				.sh_offset = offsetof(struct object, symbol),
				.sh_size = sizeof(Elf64_Sym) },
			      { .sh_type = SHT_STRTAB,
				.sh_offset = offsetof(struct object, names),
				.sh_size = sizeof(names) } },
		.symbol = { .st_name = 19, .st_info = STT_FUNC, .st_shndx = 1, .st_size = 16 },
	};

	memcpy(object.names, names, sizeof(names));
	uint64_t entry = PLACE_WORDS(image, 0, 0, place_bytes(image, &object, sizeof(object)),
				     sizeof(object));

	descriptor = PLACE_WORDS(image, 1, entry, entry);
}

static void set_up(GPtrArray *seeds)
{
	image = g_byte_array_new();
	place_dump();
	code = PLACE_WORDS(image, 0xfeebed3118ec8348, 0);
	place_object(place_bytes(image, eh_frame, sizeof(eh_frame)));
	add_harmless_seeds(seeds);
}

static bool is_right(struct compiled *compiled, const struct memory *memory, uint64_t address)
{
	const struct frame *frame = compiled_find(compiled, address);

	g_assert_true(!frame || g_utf8_validate(frame->name, -1, NULL));
	return frame && compiled_rule(compiled, memory, address, false)->cfa.offset == 32 &&
	       g_str_equal(frame->name, "work");
}

static bool run(struct fuzz_input *input)
{
	struct memory memory = damaged_memory(image, input);
	struct compiled *compiled = compiled_create();
	struct gdb_list list = { .descriptor = descriptor };
	struct jitdump dump = { 0 };
	g_autofree char *path = scratch_path("jit-1.dump");
	g_autofree void *bytes = memory_copy(&memory, MEMORY_START, dump_bytes);

	write_file(path, bytes, dump_bytes);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	for (int twice = 0; twice < 2; twice++) {
		jitdump_read(&dump, fd, compiled);
		gdb_list_read(&list, &memory, compiled);
	}
	bool dumped = is_right(compiled, &memory, 0x5006),
	     listed = is_right(compiled, &memory, code + 6);

	compiled_destroy(compiled);
	return dumped && listed;
}

const struct fuzz_target fuzz_target = {
	"a JIT's damaged records give names that are text, or none", 3000, set_up, run
};
