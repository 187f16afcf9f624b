#include "runtimes/python/binary.h"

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

static const char *const export_names[EXPORT_COUNT + 1] = {
	[RUNTIME] = "_PyRuntime",
	[CODE_TYPE] = "PyCode_Type",
	[EVALUATOR] = "_PyEval_EvalFrameDefault",
	[VERSION] = "Py_Version", /* from 3.11 */
	[NEW_IN_3_10] = "PyIter_Send",
};

/* Zero if it is none of Python 3's that we can tell. */
static uint32_t minor_version(const struct runtime_file *file,
			      const uint64_t addresses[EXPORT_COUNT])
{
	uint32_t version;

	if (!addresses[VERSION])
		return addresses[NEW_IN_3_10] ? 10 : 0;
	elf_file_read(file->elf, file->fd, addresses[VERSION], &version, sizeof(version));
	return version >> 24 == 3 ? version >> 16 & UINT8_MAX : 0;
}

bool python_binary_read(const struct runtime_file *file, struct python_interpreter *interpreter)
{
	uint64_t addresses[EXPORT_COUNT] = { 0 }, runtime[DEBUG_OFFSET_WORDS];

	elf_file_find(file->elf, SHT_DYNSYM, export_names, addresses);
	if (!addresses[EVALUATOR] || !addresses[CODE_TYPE])
		return false;
	interpreter->runtime = addresses[RUNTIME] - file->code_start;
	interpreter->code_type = addresses[CODE_TYPE] - file->code_start;
	interpreter->minor_version = minor_version(file, addresses);
	elf_file_read(file->elf, file->fd, addresses[RUNTIME], runtime, sizeof(runtime));
	if (addresses[RUNTIME] && gelf_getclass(file->elf) == ELFCLASS64 &&
	    python_layout_of(interpreter->minor_version, runtime, &interpreter->layout))
		return true;
	warn_once("%s is a Python whose frames cannot be read, so its stacks are native only; "
		  "use 64-bit CPython 3.10 to 3.15",
		  file->path);
	return false;
}
