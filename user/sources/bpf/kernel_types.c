#include "sources/bpf/kernel_types.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/base.h"

/* The only one of ours that may be a module's. libbpf looks there only if it has the search. */
#define MODULAR_STRUCT "unix_sock"

struct copier {
	const struct btf *from;
	struct btf *to;
	GHashTable *new_ids;
	int pointer; /* any one will do for any other */
	bool failed;
};

/* NOLINTNEXTLINE(misc-no-recursion): a type does not hold itself, and pointers are not followed */
static uint32_t copy_type(struct copier *copier, uint32_t id)
{
	int resolved = btf__resolve_type(copier->from, id);
	const struct btf_type *type = resolved > 0 ? btf__type_by_id(copier->from, resolved) : NULL;

	if (!type || btf_is_ptr(type))
		return type ? copier->pointer : 0;
	int copy = GPOINTER_TO_INT(g_hash_table_lookup(copier->new_ids, GINT_TO_POINTER(resolved)));

	if (copy)
		return copy;
	copy = btf__add_type(copier->to, copier->from, type);
	copier->failed |= copy < 0;
	if (copier->failed)
		return 0;
	g_hash_table_insert(copier->new_ids, GINT_TO_POINTER(resolved), GINT_TO_POINTER(copy));
	/* Each addition may move the copies, so they are looked up only afterwards. */
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		uint32_t member = copy_type(copier, btf_members(type)[i].type);

		btf_members(btf__type_by_id(copier->to, copy))[i].type = member;
	}
	if (btf_is_array(type)) {
		struct btf_array array = { .type = copy_type(copier, btf_array(type)->type),
					   .index_type =
						   copy_type(copier, btf_array(type)->index_type),
					   .nelems = btf_array(type)->nelems };

		*btf_array(btf__type_by_id(copier->to, copy)) = array;
	}
	return copy;
}

/* NULL for another kind of type, or a struct without one. */
static const char *struct_name(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	return btf_is_struct(type) && type->name_off ? btf__name_by_offset(btf, type->name_off)
						     : NULL;
}

static void copy_namesakes(struct copier *copier, const struct btf *own)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t id = 1; id < btf__type_cnt(own); id++)
		if (struct_name(own, id))
			g_hash_table_add(names, (char *)struct_name(own, id));
	for (uint32_t id = 1, count = btf__type_cnt(copier->from); id < count; id++) {
		const char *name = struct_name(copier->from, id);

		if (name && g_hash_table_contains(names, name))
			copy_type(copier, id);
	}
}

static int save(const struct btf *btf)
{
	auto_close int fd = memfd_create("types", MFD_CLOEXEC);
	uint32_t bytes = 0;
	const void *data = btf__raw_data(btf, &bytes);

	return data && write(fd, data, bytes) == (ssize_t)bytes ? g_steal_fd(&fd) : -1;
}

int kernel_types_open(const struct btf *own)
{
	g_autoptr(GHashTable) new_ids = g_hash_table_new(NULL, NULL);
	struct btf *kernel = btf__load_vmlinux_btf();
	struct copier copier = { .from = kernel, .to = btf__new_empty(), .new_ids = new_ids };
	int fd = -1;

	if (kernel && copier.to) {
		copier.pointer = btf__add_ptr(copier.to, 0);
		copy_namesakes(&copier, own);
		if (!copier.failed &&
		    btf__find_by_name_kind(copier.to, MODULAR_STRUCT, BTF_KIND_STRUCT) > 0)
			fd = save(copier.to);
	}
	btf__free(kernel);
	btf__free(copier.to);
	return fd;
}
