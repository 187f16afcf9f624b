#include "stacks/module.h"

#include <unistd.h>

#include "elf/budget.h"
#include "elf/elf_file.h"
#include "symbols/debug_info.h"
#include "symbols/plt.h"
#include "unwind/bare_code.h"
#include "unwind/cfi.h"

/* Some 25 MB. A long run meets ever more cold addresses, and the hot ones soon come back. */
#define MAX_SITES (128 * KIB)

/* The sites met last are found with one load, where the table takes four. */
#define RECENT_SITE_BITS 11

struct function {
	int64_t start;
	struct frame frame;
};

struct module {
	const char *path;
	int fd;
	bool is_native; /* built for this processor, in 64 bits */
	GHashTable *sites;
	GHashTable *functions;
	size_t held_bytes;

	void *tables; /* a language runtime's own; or NULL */
	const struct table_reader *reader;

	/* All NULL if the file is no ELF that we can read. */
	Elf *elf;
	struct cfi *cfi;
	struct symbols *symbols;
	struct debug_info *debug_info;

	const struct site *recent[1 << RECENT_SITE_BITS];
};

static void function_destroy(void *function)
{
	g_free((char *)((struct function *)function)->frame.name);
	g_free(function);
}

static void module_destroy(void *data)
{
	struct module *module = data;

	g_hash_table_destroy(module->sites);
	g_hash_table_destroy(module->functions);
	g_clear_pointer(&module->symbols, symbols_destroy);
	g_clear_pointer(&module->debug_info, debug_info_destroy);
	g_clear_pointer(&module->cfi, cfi_destroy);
	if (module->tables)
		module->reader->close(module->tables);
	elf_end(module->elf);
	budget_give_back(&module->held_bytes);
	g_free(module);
}

struct module *module_of(struct mapped_file *file, const struct image *image,
			 const struct runtimes *runtimes, bool with_lines)
{
	struct module *module = mapped_file_attachment(file);

	if (module)
		return module;
	module = g_new0(struct module, 1);
	module->path = mapped_file_path(file);
	module->fd = mapped_file_fd(file);
	module->sites = keyed_table(g_free);
	module->functions = keyed_table(function_destroy);
	module->elf = budget_open_elf(&module->held_bytes, module->fd);
	if (module->elf) {
		module->is_native = elf_file_is_native(module->elf);
		module->tables = runtimes_open_tables(runtimes, module->elf, &module->reader);
		module->cfi = cfi_create(module->elf);
		module->symbols = symbols_create(module->elf);
		module->debug_info = debug_info_create(file, module->elf, image, with_lines);
		symbols_add(module->symbols, debug_info_symbol_file(module->debug_info));
	}
	mapped_file_attach(file, module, module_destroy);
	return module;
}

char *unnamed_function(const char *path, uint64_t start)
{
	const char *slash = strrchr(path, '/');

	return g_strdup_printf("%s+0x%" PRIx64, slash ? slash + 1 : path, start);
}

/* `symbol` may be NULL. */
static struct frame *get_frame(struct module *module, uint64_t start, const char *symbol,
			       const char *suffix)
{
	struct function *function = keyed_get(module->functions, (int64_t)start, sizeof(*function));

	if (!function->frame.name) {
		g_autofree char *name =
			symbol ? readable_name(symbol) : unnamed_function(module->path, start);

		function->frame = (struct frame){
			.kind = symbol ? FRAME_NATIVE : FRAME_UNNAMED,
			.name = g_strconcat(name, symbol ? suffix : "", NULL),
			.module = module->path,
		};
	}
	return &function->frame;
}

static const char *runtime_function_at(const struct module *module, uint64_t address,
				       uint64_t *start)
{
	return module->tables ? module->reader->function_at(module->tables, address, start) : NULL;
}

static struct frame *frame_at(struct module *module, uint64_t address)
{
	const struct symbol *symbol = symbols_find(module->symbols, address);
	uint64_t start;
	const char *name = runtime_function_at(module, address, &start);

	if (name)
		return get_frame(module, start, name, "");
	if (plt_find(module->elf, address, &start))
		return get_frame(module, start,
				 module->is_native ? plt_target(module->elf, module->symbols, start)
						   : NULL,
				 "@plt");
	if (!symbol || symbol->unsized) {
		start = cfi_function_start(module->cfi, address);
		/* Assembly often gives its symbols no size, and then the FDE knows better. */
		if (start && (!symbol || symbol->start < start))
			symbol = symbols_find(module->symbols, start);
		if (!symbol || symbol->start < start)
			return get_frame(module, start ?: address, NULL, "");
	}
	return get_frame(module, symbol->start, symbols_name(module->symbols, symbol), "");
}

static struct site *site_create(int64_t key, const struct rule *rule, struct frame **frames,
				size_t frame_count)
{
	size_t frames_bytes = frame_count * sizeof(struct frame *);
	size_t locations_bytes = rule->count * sizeof(struct location);
	struct site *site = g_malloc(sizeof(*site) + frames_bytes + locations_bytes);

	*site = (struct site){ .key = key, .rule = *rule, .frame_count = frame_count };
	memcpy(site->frames, frames, frames_bytes);
	site->rule.locations = memcpy(site->frames + frame_count, rule->locations, locations_bytes);
	return site;
}

static void find_rule(struct module *module, uint64_t file_offset, uint64_t address, bool is_return,
		      struct rule *rule)
{
	bool found = (module->tables && module->reader->rule_at(module->tables, address, rule)) ||
		     cfi_rule(module->cfi, address, rule);

	/* Most new addresses are leaves. One with a frame is no trampoline, which spares a read. */
	if (found && !is_return && rule->kind == RULE_CALL && rule->cfa.offset > WORD_BYTES)
		return;
	if (!sigreturn_rule(module->fd, file_offset, rule) && !found &&
	    !plt_header_rule(module->elf, address, rule) &&
	    !(is_return && cfi_planted_rule(module->cfi, address + 1, rule))) {
		bare_code_rule(module->fd, file_offset, is_return, rule);
		rule->is_bare = true;
	}
}

static struct site *study(struct module *module, int64_t key, uint64_t file_offset, bool is_return)
{
	struct location locations[REGISTER_COUNT];
	struct rule rule = { .locations = locations };
	struct frame *frame;
	uint64_t address;

	if (!elf_file_address(module->elf, file_offset - is_return, &address)) {
		frame = get_frame(module, file_offset - is_return, NULL, "");
		return site_create(key, &rule, &frame, 1);
	}
	if (module->is_native)
		find_rule(module, file_offset, address, is_return, &rule);
	/* A handler returns to the first instruction of the trampoline, which no call precedes. */
	address += is_return && rule_has_no_call(&rule);
	const GPtrArray *frames =
		debug_info_frames(module->debug_info, address, frame_at(module, address));

	return site_create(key, &rule, (struct frame **)frames->pdata, frames->len);
}

static int64_t site_key(uint64_t file_offset, bool is_return)
{
	return (int64_t)(file_offset << 1 | is_return);
}

static const struct site **recent_site(struct module *module, uint64_t file_offset)
{
	return &module->recent[(file_offset ^ file_offset >> RECENT_SITE_BITS) %
			       G_N_ELEMENTS(module->recent)];
}

const struct site *module_known_site(struct module *module, uint64_t file_offset, bool is_return)
{
	const struct site *recent = *recent_site(module, file_offset);
	int64_t key = site_key(file_offset, is_return);

	return recent && recent->key == key ? recent : keyed_find(module->sites, key);
}

const struct site *module_site(struct module *module, uint64_t file_offset, bool is_return)
{
	const struct site *site = module_known_site(module, file_offset, is_return);

	if (!site) {
		if (g_hash_table_size(module->sites) >= MAX_SITES) {
			g_hash_table_remove_all(module->sites);
			memset(module->recent, 0, sizeof(module->recent));
		}
		site = study(module, site_key(file_offset, is_return), file_offset, is_return);
		g_hash_table_add(module->sites, (void *)site);
	}
	return *recent_site(module, file_offset) = site;
}

struct code_place {
	struct module *module;
	uint64_t address;
};

static const char *function_near(void *context, int64_t distance)
{
	const struct code_place *place = context;

	return frame_at(place->module, place->address + distance)->name;
}

static struct site_code read_code(struct module *module, uint64_t file_offset, bool is_return)
{
	struct code_place place = { .module = module };
	struct code_window window = { .set = NATIVE_INSTRUCTIONS,
				      .function_at = function_near,
				      .context = &place };
	size_t missing = LOOP_REACH_BYTES - MIN(file_offset, LOOP_REACH_BYTES);

	if (!module->is_native || !elf_file_address(module->elf, file_offset, &place.address) ||
	    pread(module->fd, window.bytes + missing, sizeof(window.bytes) - missing,
		  (off_t)(file_offset + missing - LOOP_REACH_BYTES)) <= 0)
		return (struct site_code){ .is_read = true };
	if (!is_return)
		return (struct site_code){ .is_read = true, .spin = spin_at(&window) };
	int64_t distance = distance_to_callee(&window);

	return (struct site_code){
		.is_read = true,
		.is_return = true,
		.spin = spin_around_call(&window),
		.callee = distance ? frame_at(module, place.address + distance) : NULL,
	};
}

struct site_code module_code(struct module *module, uint64_t file_offset, bool is_return)
{
	struct site *site = (struct site *)module_site(module, file_offset, is_return);

	if (!site->code.is_read)
		site->code = read_code(module, file_offset, is_return);
	return site->code;
}
