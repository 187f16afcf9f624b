#include "runtimes/go/go.h"

#include "elf/elf_file.h"
#include "runtimes/go/go_table.h"

#define MODULE_TEXT_AT 176
#define SWITCH_BYTES 64

/* An external linker merges a PIE's table into the last of these, among other data. */
static const char *const table_sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					      ".data.rel.ro" };

/* They leave a goroutine for good, so Go's own tracebacks end at them too. */
static const char *const scheduler_entries[] = { "runtime.mcall", "runtime.morestack", NULL };

/* They call a function on the system's stack, and note in the goroutine where they left its own. */
static const char *const stack_switches[] = { "runtime.systemstack", "runtime.asmcgocall", NULL };

/* A signal handler fakes the calls to these, from the very instruction that it interrupted. */
static const char *const injected_calls[] = { "runtime.asyncPreempt", "runtime.sigpanic0", NULL };

/* What the loader adds the base to at an address, or 0. lld writes it nowhere else. */
static uint64_t relocated_word(Elf *elf, uint64_t address)
{
	GElf_Shdr header;
	GElf_Rela entry;
	Elf_Data *data = elf_file_data(elf_file_section(elf, ".rela.dyn", &header));

	for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
		if (entry.r_offset == address)
			return entry.r_addend;
	return 0;
}

/* From Go 1.26 only the module's own data says where its code starts. */
static uint64_t text_start_of_module(Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_data(elf_file_section(elf, ".go.module", &header));
	uint64_t start;

	if (!data || data->d_size < MODULE_TEXT_AT + sizeof(start))
		return 0;
	memcpy(&start, (char *)data->d_buf + MODULE_TEXT_AT, sizeof(start));
	return start ?: relocated_word(elf, header.sh_addr + MODULE_TEXT_AT);
}

static bool search_section(Elf *elf, const char *name, struct go_table *table)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_data(elf_file_section(elf, name, &header));

	for (size_t at = 0; data && at < data->d_size; at += WORD_BYTES) {
		if (!go_table_parse(table, (const uint8_t *)data->d_buf + at, data->d_size - at))
			continue;
		if (!table->text_start)
			table->text_start =
				relocated_word(elf, header.sh_addr + at + GO_TEXT_START_AT)
					?: text_start_of_module(elf);
		return table->text_start != 0;
	}
	return false;
}

static void *open_table(Elf *elf)
{
	struct go_table table = { 0 };
	GElf_Shdr header;

	if (elf_file_section(elf, ".go.buildinfo", &header))
		for (size_t i = 0; i < G_N_ELEMENTS(table_sections); i++)
			if (search_section(elf, table_sections[i], &table))
				return g_memdup2(&table, sizeof(table));
	return NULL;
}

static const char *function_at(const void *table, uint64_t address, uint64_t *start)
{
	struct go_function function;

	if (!go_table_find(table, address, &function))
		return NULL;
	*start = function.start;
	return function.name;
}

static void set_frame(struct rule *rule, enum rule_kind kind, int frame_bytes)
{
#if defined(__aarch64__)
	rule_set_frame(rule, kind, frame_bytes);
	if (frame_bytes) {
		rule_add_saved(rule, REGISTER_PC, -frame_bytes);
		rule_add_saved(rule, REGISTER_FP, -frame_bytes - WORD_BYTES);
	} else {
		rule_add_link(rule);
	}
#else
	rule_set_frame(rule, kind, frame_bytes + WORD_BYTES);
	rule_add_saved(rule, REGISTER_PC, -WORD_BYTES);
	if (frame_bytes)
		rule_add_saved(rule, REGISTER_FP, -2 * WORD_BYTES);
#endif
}

static bool rule_at(const void *table, uint64_t address, struct rule *rule)
{
	struct go_function function;

	if (!go_table_find(table, address, &function) || function.frame_bytes < 0)
		return false;
	if (function.is_outermost || g_strv_contains(scheduler_entries, function.name))
		rule->kind = RULE_OUTERMOST;
	else if (!function.switches_stacks)
		set_frame(rule,
			  g_strv_contains(injected_calls, function.name) ? RULE_SIGNAL : RULE_CALL,
			  function.frame_bytes);
	else if (g_strv_contains(stack_switches, function.name))
		set_frame(rule, RULE_SWITCH, function.frame_bytes);
	else if (function.frame_bytes)
		rule->kind = RULE_UNKNOWN;
	else /* The frame pointer would skip its caller; a rule with no return address stops here.
	      */
		rule_set_frame(rule, RULE_CALL, 0);
	return true;
}

/*
 * Go's structures change with its version, and where it keeps `g` with the way of linking. The
 * instructions of `systemstack` show both: it loads `g`, and compares that with its thread's own.
 */
static bool read_switch(const uint8_t code[SWITCH_BYTES], struct go_walker *walker)
{
	static const char load[] = "\x64\x48\x8b\x04\x25", load_in_pie[] = "\x48\xc7\xc1",
			  compare[] = "\x48\x3b\x83";
	const char *const forms[] = { load, load_in_pie, compare };
	int32_t operands[G_N_ELEMENTS(forms)] = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		const uint8_t *at = memmem(code, SWITCH_BYTES - sizeof(operands[i]), forms[i],
					   strlen(forms[i]));

		if (at)
			memcpy(&operands[i], at + strlen(forms[i]), sizeof(operands[i]));
	}
	*walker = (struct go_walker){ .g_from_thread_pointer = operands[0] ?: operands[1],
				      .m_curg = operands[2] };
	return walker->g_from_thread_pointer < 0 && operands[2] > 0;
}

static bool find_walker(G_GNUC_UNUSED void *state, const struct runtime_file *file,
			struct walker *walker)
{
	g_autofree struct go_table *table = open_table(file->elf);
	uint64_t start = table ? go_table_start_of(table, stack_switches[0]) : 0;
	uint8_t code[SWITCH_BYTES];

	walker->kind = WALKER_GO;
	return start && ARCH_MACHINE == EM_X86_64 &&
	       elf_file_read(file->elf, file->fd, start, code, sizeof(code)) &&
	       read_switch(code, &walker->go);
}

static const struct table_reader reader = {
	.open = open_table,
	.close = g_free,
	.function_at = function_at,
	.rule_at = rule_at,
};

/* A goroutine that waits has no thread. What we see is a thread with no goroutine to run. */
static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_ENCLOSES,
	  .activity = ACTIVITY_GC,
	  .names =
		  "runtime.gcBgMarkWorker* runtime.gcAssistAlloc* runtime.gcStart* runtime.GC "
		  "runtime.gcMarkDone* runtime.gcMarkTermination* runtime.gcDrain* runtime.bgsweep "
		  "runtime.sweepone runtime.wbBufFlush*" },
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_WAITING,
	  .names = "runtime.findRunnable runtime.findrunnable runtime.stopm runtime.stoplockedm "
		   "runtime.notesleep runtime.notetsleep* runtime.futexsleep runtime.osyield* "
		   "runtime.sysmon" },
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_LOCK,
	  .names = "sync.(*Mutex).lockSlow sync.(*Mutex).unlockSlow "
		   "internal/sync.(*Mutex).*lockSlow "
		   "sync.runtime_doSpin internal/sync.runtime_doSpin" },
	{ .role = ROLE_PASSES,
	  .names = "runtime.futex* runtime.procyield* runtime.usleep* runtime.nanotime* "
		   "runtime.lock* runtime.unlock* runtime.stealWork runtime.runq* runtime.netpoll* "
		   "runtime.epollwait* runtime.checkTimers runtime.mPark runtime.sem* "
		   "runtime.pidle* sync.runtime_*" },
	{ 0 },
};

const struct runtime go_runtime = { .find_walker = find_walker,
				    .table_reader = &reader,
				    .frame_rules = frame_rules };
