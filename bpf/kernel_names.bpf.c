/* Names one kernel address on request: far cheaper than reading all of /proc/kallsyms. */
#include "maps.h"

struct kernel_name_query kernel_name_query;

SEC("raw_tp")
int name_kernel_address(void *context)
{
	static const char format[] = "%ps";
	__u64 address = kernel_name_query.address;

	bpf_snprintf(kernel_name_query.name, sizeof(kernel_name_query.name), format, &address,
		     sizeof(address));
	return 0;
}
