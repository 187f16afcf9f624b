#include "holdups/origin.h"

#include "base/text.h"

static bool has_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}

static bool is_library(const struct frame *frame)
{
	static const char *const folders[] = { "/usr/lib", "/lib", "/usr/include/", NULL };
	static const char *const spaces[] = { "std::",	 "__gnu_cxx::", "tbb::",     "core::",
					      "alloc::", "java.",	"jdk.",	     "sun.",
					      "jfptr_",	 "jlcapi_",	"cpython::", NULL };

	if (frame->kind == FRAME_PYTHON)
		return strstr(frame->source, "/lib/python") || strstr(frame->source, "<frozen");
	return strstr(frame->name, "$$Lambda") || g_str_has_prefix(frame->source, "node:") ||
	       name_matches(frame->module,
			    "libjvm.so libjli.so libjava.so node libnode* libjulia* sys.so") ||
	       has_prefix(frame->module, folders) || has_prefix(frame->source, folders) ||
	       has_prefix(frame->name, spaces);
}

enum origin origin_of(const struct frame *frame)
{
	if (!frame_is_code(frame))
		return ORIGIN_NONE;
	if (frame->kind == FRAME_KERNEL || frame_is_in_c_library(frame) ||
	    g_str_equal(frame->name, "_start") || g_str_has_prefix(frame->name, "runtime."))
		return ORIGIN_SYSTEM;
	if (frame->kind == FRAME_UNNAMED)
		return ORIGIN_UNNAMED;
	/* It says less than any function that it calls. */
	if (is_library(frame) || g_str_equal(frame->name, "main"))
		return ORIGIN_LIBRARY;
	return frame->kind == FRAME_PYTHON ? ORIGIN_SCRIPT : ORIGIN_PROGRAM;
}

bool stack_is_whole(const struct calltree *tree, uint32_t node)
{
	for (; node != ROOT_NODE; node = calltree_parent(tree, node))
		if (calltree_frame(tree, node)->kind == FRAME_NOTE)
			return false;
	return true;
}

bool runs_main_program(const struct calltree *tree, uint32_t node, bool of_main_thread)
{
	for (; node != ROOT_NODE; node = calltree_parent(tree, node)) {
		const char *name = calltree_frame(tree, node)->name;

		if (g_str_equal(name, "runtime.main"))
			return true;
		of_main_thread &= !g_str_has_prefix(name, "runtime.");
	}
	return of_main_thread;
}
