#include "runtimes/v8/layout.h"

#include "base/text.h"
#include "elf/elf_file.h"

#define PREFIX "v8dbg_"

/* No offset or type comes near it. */
#define MAX_NUMBER 4096

/* A field's symbol ends with its type, which V8 often renames. */
static const char *const patterns[V8_NUMBER_COUNT] = {
	[V8_MAP_TYPE] = "class_Map__instance_type__*",
	[V8_FUNCTION_SHARED] = "class_JSFunction__shared__*",
	[V8_SHARED_NAME] = "class_SharedFunctionInfo__name_or_scope_info__*",
	[V8_SHARED_SCRIPT] = "class_SharedFunctionInfo__script_*",
	[V8_SCRIPT_NAME] = "class_Script__name__*",
	[V8_STRING_LENGTH] = "class_String__length__*",
	[V8_STRING_TEXT] = "class_SeqOneByteString__chars__*",
	[V8_FIRST_NON_STRING] = "FirstNonstringType",
	[V8_SHARED_TYPE] = "type_SharedFunctionInfo__*",
	[V8_SCOPE_TYPE] = "type_ScopeInfo__*",
	[V8_SCRIPT_TYPE] = "type_Script__*",
	[V8_CODE_TYPE] = "type_Code__*",
	[V8_SCOPE_LOCAL_COUNT] = "scopeinfo_idx_ncontextlocals",
	[V8_SCOPE_LOCALS] = "scopeinfo_idx_first_vars",
	[V8_TAGGED_BYTES] = "TaggedSize",
	[V8_CODE_DEOPTIMIZATION] = "class_Code__deoptimization_data__*",
	[V8_CODE_WRAPPER] = "class_Code__wrapper__*",
	[V8_INLINED_COUNT] = "DeoptimizationDataInlinedFunctionCountIndex",
	[V8_LITERALS] = "DeoptimizationDataLiteralArrayIndex",
	[V8_INLINING_POSITIONS] = "DeoptimizationDataInliningPositionsIndex",
};

struct reading {
	const struct runtime_file *file;
	struct v8_layout *layout;
};

static void take_symbol(void *context, const char *name, uint64_t address)
{
	const struct reading *reading = context;
	uint32_t value;

	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
		return;
	for (int number = 0; number < V8_NUMBER_COUNT; number++)
		if (name_matches(name + strlen(PREFIX), patterns[number]) &&
		    elf_file_read(reading->file->elf, reading->file->fd, address, &value,
				  sizeof(value)) &&
		    value < MAX_NUMBER)
			reading->layout->of[number] = value;
}

bool v8_layout_read(const struct runtime_file *file, struct v8_layout *layout)
{
	struct reading reading = { .file = file, .layout = layout };

	*layout = (struct v8_layout){ 0 };
	if (elf_file_is_native(file->elf))
		elf_file_symbols(file->elf, SHT_DYNSYM, take_symbol, &reading);
	for (int number = 0; number < V8_FIRST_OPTIONAL; number++)
		if (!layout->of[number])
			return false;
	/* Chromium and Electron compress their pointers. */
	return layout->of[V8_TAGGED_BYTES] == WORD_BYTES;
}
