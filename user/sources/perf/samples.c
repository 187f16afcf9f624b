#include "sources/perf/samples.h"

#include <errno.h>
#include <string.h>

#include "sources/perf/events.h"
#include "sources/perf/proc.h"
#include "sources/perf/python_walk.h"

/* Frames that are read later than this after their sample would say little of it. */
#define MAX_PYTHON_DELAY_NS (10 * NS_PER_MS)

struct process {
	int64_t pid;
	uint64_t start_stack; /* 0 until it has been asked for */
	struct walker walker;
	struct python_process *python; /* NULL until it is needed */
};

struct sampled {
	GMutex lock;
	GHashTable *processes;
	GArray *frames;
};

/* With the sample types that we ask for. The registers and the stack follow if there are any. */
struct sample_event {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time_ns, abi;
	uint64_t registers[REGISTER_COUNT];
	uint64_t stack_bytes;
	uint8_t stack[]; /* and then how many of those could be copied */
};

#define LOCK_SCOPE(sampled)                                                                        \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(sampled)->lock)

static void process_destroy(void *process)
{
	g_clear_pointer(&((struct process *)process)->python, python_process_close);
	g_free(process);
}

struct sampled *sampled_create(void)
{
	struct sampled *sampled = g_new0(struct sampled, 1);

	sampled->processes = keyed_table(process_destroy);
	sampled->frames = array_of(struct script_frame);
	return sampled;
}

void sampled_destroy(struct sampled *sampled)
{
	g_hash_table_unref(sampled->processes);
	g_array_unref(sampled->frames);
	g_free(sampled);
}

void sampled_set_walker(struct sampled *sampled, uint32_t pid, const struct walker *walker)
{
	LOCK_SCOPE(sampled);
	struct process *process = keyed_get(sampled->processes, pid, sizeof(*process));

	process->walker = *walker;
	g_clear_pointer(&process->python, python_process_close);
}

void sampled_fork(struct sampled *sampled, uint32_t pid, uint32_t parent_pid)
{
	LOCK_SCOPE(sampled);
	const struct process *parent = keyed_find(sampled->processes, parent_pid);

	if (parent)
		((struct process *)keyed_get(sampled->processes, pid, sizeof(*parent)))->walker =
			parent->walker;
}

void sampled_forget(struct sampled *sampled, uint32_t pid)
{
	LOCK_SCOPE(sampled);

	keyed_remove(sampled->processes, pid);
}

static void walk_python(struct process *process, struct sample_record *sample, GArray *frames,
			GByteArray *out)
{
	if (process->walker.kind != WALKER_PYTHON ||
	    now_ns() > (int64_t)sample->header.time_ns + MAX_PYTHON_DELAY_NS)
		return;
	process->python = process->python ?: python_process_open(process->pid, &process->walker);
	if (process->python) {
		python_process_walk(process->python, sample, frames, out);
		return;
	}
	process->walker.kind = 0;
	if (errno == EACCES || errno == EPERM)
		warn_once("the rules for ptrace keep us from Python's frames; start the job under "
			  "cprof-bpf, or ask for `sysctl kernel.yama.ptrace_scope=0`");
}

/* Above the start of a main thread's stack lie its arguments and its environment. */
static void read_user_part(struct process *process, const struct sample_event *event,
			   struct sample_record *sample)
{
	uint64_t copied_bytes = 0;

	perf_registers_read(event->registers, sample->registers);
	if (event->stack_bytes)
		memcpy(&copied_bytes, event->stack + event->stack_bytes, sizeof(copied_bytes));
	/* For one that has gone, any number will do that its next program does not have. */
	process->start_stack = process->start_stack ?: proc_start_stack(event->tid) ?: event->time_ns << 16;
	sample->start_stack = process->start_stack;
	sample->stack_bytes =
		MIN(copied_bytes,
		    sample->start_stack - sample->registers[REGISTER_SP] + sizeof(uint64_t));
	sample->flags = SAMPLE_USER | (event->abi == PERF_SAMPLE_REGS_ABI_32 ? SAMPLE_COMPAT : 0);
}

struct sample_record *sampled_take(struct sampled *sampled, const struct perf_event_header *header,
				   GByteArray *out)
{
	LOCK_SCOPE(sampled);
	const struct sample_event *event = (const void *)header;
	struct process *process = keyed_get(sampled->processes, event->pid, sizeof(*process));
	struct sample_record head = { .header = { .kind = RECORD_SAMPLE,
						  .time_ns = event->time_ns },
				      .who = { .pid = event->pid, .tid = event->tid },
				      .weight = 1 };

	g_array_set_size(sampled->frames, 0);
	if (event->abi != PERF_SAMPLE_REGS_ABI_NONE) {
		read_user_part(process, event, &head);
		walk_python(process, &head, sampled->frames, out);
	}
	size_t script_bytes = sampled->frames->len * sizeof(struct script_frame);

	head.script_frames = sampled->frames->len;
	head.header.size_bytes = (sizeof(head) + head.stack_bytes + script_bytes + 7) & ~7U;
	char *record = memcpy(g_malloc(head.header.size_bytes), &head, sizeof(head));

	memcpy(record + sizeof(head), event->stack, head.stack_bytes);
	if (script_bytes)
		memcpy(record + head.header.size_bytes - script_bytes, sampled->frames->data,
		       script_bytes);
	return (struct sample_record *)(void *)record;
}
