/* The calls in which a thread waits for a GPU, by CUDA, HIP, NCCL, OpenCL and Level Zero. */
#include "runtimes/libraries/libraries.h"

static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_ENCLOSES,
	  .activity = ACTIVITY_ACCELERATOR,
	  .names = "cudaDeviceSynchronize* cudaStreamSynchronize* cudaEventSynchronize* "
		   "cudaThreadSynchronize cudaStreamQuery* cudaEventQuery* cudaMemcpy "
		   "cudaMemcpy_ptds cudaMemcpy2D cudaMemcpy3D cudaMemcpyToSymbol "
		   "cudaMemcpyFromSymbol cuCtxSynchronize* cuStreamSynchronize* "
		   "cuEventSynchronize* cuMemcpy cuMemcpyDtoH cuMemcpyDtoH_v2* cuMemcpyHtoD "
		   "cuMemcpyHtoD_v2* "
		   "hipDeviceSynchronize hipStreamSynchronize* hipEventSynchronize hipStreamQuery* "
		   "hipEventQuery hipMemcpy hipMemcpyDtoH hipMemcpyHtoD hipMemcpyWithStream "
		   "hsa_signal_wait_* "
		   "ncclAllReduce ncclAllGather ncclReduce ncclReduceScatter ncclBroadcast "
		   "ncclBcast ncclSend ncclRecv ncclGroupEnd pncclAll* pncclReduce* pncclGroupEnd "
		   "clFinish clWaitForEvents zeEventHostSynchronize zeCommandQueueSynchronize "
		   "zeFenceHostSynchronize" },
	/* Any other call that spins or sleeps there has found the device's queue full. */
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_ACCELERATOR,
	  .files = "libcuda.so* libcudart* libamdhip64* libhsa-runtime64* libnccl* librccl*" },
	{ 0 },
};

const struct runtime accelerator_runtime = { .frame_rules = frame_rules };
