#include "runtimes/hotspot/hotspot.h"

#include "base/text.h"
#include "process/procfs.h"
#include "runtimes/exports.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/walk.h"
#include "runtimes/jit/jit.h"

#define LIBRARY "libjvm.so"

/* A JVM that is just starting has no code cache yet. One that we cannot read never has. */
#define MAX_TRIES 20

/* The JVM gives its own threads these names, also where its library has no symbols. */
#define COLLECTOR_THREADS                                                                          \
	"GC?Thread* G1?* VM?Thread ZWorker* ZDriver* ZDirector ZStat XWorker* XDriver "            \
	"Shenandoah* "                                                                             \
	"RuntimeWorker*"
#define HELPER_THREADS                                                                             \
	"C[12]?CompilerThre JVMCI* Sweeper?thread VM?Periodic?Tas Service?Thread Monitor?Deflati " \
	"JFR?* StringDedup*"

struct jvm {
	int tries;
	uint32_t tried_epoch;
	size_t mappings_seen;
	char *library; /* or NULL, if it has none */
	struct vm_structs vm;
	struct java_walk *walk; /* NULL until it can be read */
	struct java_threads *threads;
	uint32_t walked_epoch;
};

static void jvm_destroy(void *data)
{
	struct jvm *jvm = data;

	g_clear_pointer(&jvm->walk, java_walk_destroy);
	g_clear_pointer(&jvm->threads, java_threads_destroy);
	g_free(jvm->library);
	g_free(jvm);
}

static void try_reading(struct jvm *jvm, struct image *image, struct memory *memory)
{
	struct mapping *mapping = image_mapping_named(image, LIBRARY);
	uint64_t exports[VM_EXPORT_COUNT];

	jvm->tries++;
	jvm->tried_epoch = memory->epoch;
	if (!jvm->vm.version && mapping) {
		find_exports(image, mapping, SHT_DYNSYM, vm_export_names, exports);
		if (!vm_structs_read(&jvm->vm, memory, exports))
			jvm->vm.version = 0;
	}
	jvm->walk = jvm->vm.version ? java_walk_create(&jvm->vm, jvm->library) : NULL;
}

/* NULL unless the image has a JVM. */
static struct jvm *jvm_of(struct image *image, int64_t time_ns)
{
	struct jvm *jvm = image_attachment(image, &hotspot_runtime);

	if (!jvm) {
		jvm = g_new0(struct jvm, 1);
		image_attach(image, &hotspot_runtime, jvm, jvm_destroy);
	}
	if (!jvm->library && jvm->mappings_seen != image->current->len) {
		const struct mapping *mapping = image_mapping_named(image, LIBRARY);

		jvm->mappings_seen = image->current->len;
		jvm->library = mapping ? g_strdup(mapping->path) : NULL;
	}
	if (!jvm->library)
		return NULL;
	struct memory *memory = image_memory(image, time_ns);

	/* As a batch begins, no sample has frames of the old one. */
	if (jvm->walk && jvm->walked_epoch != memory->epoch && java_walk_is_full(jvm->walk)) {
		java_walk_destroy(jvm->walk);
		jvm->walk = java_walk_create(&jvm->vm, jvm->library);
	}
	jvm->walked_epoch = memory->epoch;
	if (!jvm->walk && jvm->tries < MAX_TRIES && memory_may_differ(memory, jvm->tried_epoch))
		try_reading(jvm, image, memory);
	return jvm;
}

static const struct rule *add_frames(G_GNUC_UNUSED void *state, const struct generated_code *code,
				     GPtrArray *frames)
{
	struct jvm *jvm =
		code->cursor && !code->in_file ? jvm_of(code->image, code->time_ns) : NULL;

	if (!jvm || !jvm->walk)
		return NULL;
	const struct rule *rule = java_walk_frames(jvm->walk, code->cursor, frames);

	if (rule)
		spell_as_perf_map(code, frames);
	return rule;
}

static void *create(const struct runtime_options *options)
{
	return options->processes;
}

/* Only a process whose generated code has been sampled is looked at. */
static struct jvm *known_jvm(struct processes *processes, const struct sample_record *sample)
{
	struct image *image = sample->flags & SAMPLE_USER
				      ? processes_image(processes, sample->who.pid,
							(int64_t)sample->header.time_ns)
				      : NULL;
	struct jvm *jvm = image ? image_attachment(image, &hotspot_runtime) : NULL;

	return jvm && jvm->walk ? jvm : NULL;
}

static const char *name_thread(void *processes, const struct sample_record *sample)
{
	struct jvm *jvm = known_jvm(processes, sample);
	struct identity identity;

	if (!jvm || !procfs_identity(sample->who.tid, &identity))
		return NULL;
	jvm->threads = jvm->threads ?: java_threads_create(&jvm->vm);
	return java_thread_name(jvm->threads, identity.inner_pid, sample->who.name);
}

static bool has_library(struct frame *const *frames, size_t count)
{
	/* A thread's first frames are the C library's. */
	for (size_t i = 0; i < MIN(count, 3); i++)
		if (frames[i]->module && g_str_has_suffix(frames[i]->module, "/" LIBRARY))
			return true;
	return false;
}

static enum sample_class classify(G_GNUC_UNUSED void *state, const struct sample_record *sample,
				  struct frame *const *frames, size_t count)
{
	char name[NAME_BYTES + 1] = { 0 };

	if (!has_library(frames, count))
		return CLASS_UNKNOWN;
	memcpy(name, sample->who.name, NAME_BYTES);
	if (name_matches(name, COLLECTOR_THREADS))
		return CLASS_GC_HELPER;
	return name_matches(name, HELPER_THREADS) ? CLASS_HELPER : CLASS_UNKNOWN;
}

#define JAVA (KIND(FRAME_JIT) | KIND(FRAME_INLINED))
#define LOCKS "java.util.concurrent.locks."

static const struct frame_rule frame_rules[] = {
	/* Nearly all safepoints are the collector's. The stubs have names in any build. */
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_GC,
	  .files = LIBRARY,
	  .names = "SafepointSynchronize::block SafepointMechanism::process* VMThread::execute "
		   "MemAllocator::* JVM_GC ZPageAllocator::alloc_page* ZPageAllocation::wait "
		   "SafepointBlob *new_instance* *new_*array*" },
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_LOCK,
	  .files = LIBRARY,
	  .names = "*monitorenter* *monitor_locking* SharedRuntime::monitor_enter_helper" },
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_LOCK,
	  .files = LIBRARY,
	  .names = "ObjectMonitor::TrySpin ObjectMonitor::try_spin" },
	{ .role = ROLE_SLEEPS, .activity = ACTIVITY_OWN, .files = LIBRARY, .names = "JVM_Sleep*" },
	{ .role = ROLE_PASSES, .files = LIBRARY },
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_LOCK,
	  .kinds = JAVA,
	  .names = LOCKS "Reentrant*Lock*.lock* " LOCKS "Reentrant*Lock*.unlock " LOCKS
			 "StampedLock.*Lock" },
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_WAITING,
	  .kinds = JAVA,
	  .names = "java.lang.Thread.onSpinWait java.util.concurrent.ForkJoinPool.awaitWork "
		   "java.util.concurrent.ForkJoinPool.deactivate" },
	{ .role = ROLE_PASSES, .kinds = JAVA, .names = LOCKS "* jdk.internal.misc.Unsafe.*park" },
	{ 0 },
};

const struct runtime hotspot_runtime = {
	.create = create,
	.add_frames = add_frames,
	.name_thread = name_thread,
	.frame_rules = frame_rules,
	.classify = classify,
};
