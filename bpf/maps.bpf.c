/* The one definition of what maps.h declares. The loader sets the sizes. */
#include "maps.h"

/* The helpers that read stacks are open only to code that may be taken under the GPL. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct threads_map threads SEC(".maps");
struct cpus_map cpus SEC(".maps");
struct rings_map rings SEC(".maps");
struct probe_groups_map probe_groups SEC(".maps");
struct work_counters_map work_counters SEC(".maps");
const volatile struct settings settings;
struct controls controls;
__s32 awake_counts[AWAKE_COUNTS][COUNTS_PER_CACHE_LINE] __attribute__((aligned(64)));
struct meeting_place meetings[1 << MEETING_BITS];
