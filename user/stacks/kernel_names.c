#include "stacks/kernel_names.h"

#define MAX_KERNEL_NAME_BYTES 512 /* the kernel's KSYM_NAME_LEN */

/* Starting afresh now and then bounds memory, and lets go of unloaded modules' names. */
#define MAX_ADDRESSES (64 * KIB)

struct kernel_site {
	int64_t address;
	struct frame *frame;
};

struct kernel_names {
	struct kernel_namer namer;
	GHashTable *by_address;
	GHashTable *by_name; /* owns the frames */
	struct frame hidden;
};

struct kernel_names *kernel_names_create(struct kernel_namer namer)
{
	struct kernel_names *names = g_new0(struct kernel_names, 1);

	names->namer = namer;
	names->by_address = keyed_table(g_free);
	names->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	names->hidden = (struct frame){ .kind = FRAME_KERNEL, .name = "[kernel]" };
	return names;
}

void kernel_names_destroy(struct kernel_names *names)
{
	g_hash_table_destroy(names->by_address);
	g_hash_table_destroy(names->by_name);
	g_free(names);
}

static struct frame *look_up(struct kernel_names *names, uint64_t address)
{
	const struct kernel_namer *namer = &names->namer;
	char name[MAX_KERNEL_NAME_BYTES] = "";

	if (!namer->name || !namer->name(namer->context, address, name, sizeof(name))) {
		if (g_hash_table_size(names->by_name) == 0)
			warn_once("the kernel hides its symbols, so its frames show as [kernel]; "
				  "run as root, with sysctl kernel.kptr_restrict at 0 or 1");
		return &names->hidden;
	}
	struct frame *frame = g_hash_table_lookup(names->by_name, name);

	if (!frame) {
		frame = g_new(struct frame, 1);
		*frame = (struct frame){ .kind = FRAME_KERNEL, .name = g_strdup(name) };
		g_hash_table_insert(names->by_name, (char *)frame->name, frame);
	}
	return frame;
}

void kernel_names_append(struct kernel_names *names, const struct sample_record *sample,
			 GPtrArray *frames)
{
	const uint64_t *addresses = (const uint64_t *)(sample + 1);
	const struct frame *callee = NULL;

	if (g_hash_table_size(names->by_address) >= MAX_ADDRESSES) {
		g_hash_table_remove_all(names->by_address);
		g_hash_table_remove_all(names->by_name);
	}
	for (size_t i = 0; i < sample->kernel_frames; i++) {
		uint64_t address = addresses[i] - (i > 0);
		struct kernel_site *site =
			keyed_get(names->by_address, (int64_t)address, sizeof(*site));

		if (!site->frame)
			site->frame = look_up(names, address);
		if (site->frame != &names->hidden || callee != &names->hidden)
			g_ptr_array_add(frames, site->frame);
		callee = site->frame;
	}
}
