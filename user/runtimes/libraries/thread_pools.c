/* Where C++, oneTBB, OpenBLAS and Rust wait. Most of it is inlined, and named only with debug info.
 */
#include "runtimes/libraries/libraries.h"

static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_LOCK,
	  .names = "std::mutex::*lock std::__1::mutex::*lock tbb::detail::d1::*mutex::*lock* "
		   "tbb::detail::d1::*mutex::scoped_lock::* absl::*Mutex::*ockSlow* "
		   "std::sys::*::Mutex::lock_contended std::sys::*::Mutex::wake "
		   "std::sys::*::RwLock::*_contended <std::sys::*::Mutex>::lock_contended "
		   "<std::sys::*::Mutex>::wake <std::sys::*::RwLock>::*_contended "
		   "parking_lot::raw_*::*lock*_slow" },
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_WAITING,
	  .names = "std::__atomic_wait_address* std::__detail::__atomic_spin* "
		   "std::__detail::__wait_impl std::__1::__libcpp_atomic_wait "
		   "std::__1::__libcpp_thread_poll_with_backoff* "
		   "tbb::detail::r1::task_dispatcher::receive_or_steal_task* "
		   "exec_blas_async_wait rayon_core::sleep::Sleep::no_work_found" },
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_WAITING,
	  .names = "std::sys::*::Condvar::wait* <std::sys::*::Condvar>::wait* "
		   "std::sync::barrier::Barrier::wait blas_thread_server" },
	{ .role = ROLE_SERVES,
	  .names = "tbb::detail::r1::spawn tbb::detail::r1::allocate* tbb::detail::r1::deallocate* "
		   "tbb::detail::r1::execution_slot tbb::detail::r1::initialize "
		   "tbb::detail::r1::cache_aligned_*" },
	{ .role = ROLE_IDLES, .files = "libtbb.so*" },
	{ .role = ROLE_PASSES,
	  .names = "std::sys::*futex* std::this_thread::* std::__detail::__platform_wait* "
		   "std::__detail::__thread_* __gthread_* std::thread::sleep* "
		   "std::sys::*::sleep" },
	{ .role = ROLE_PASSES, .files = "libstdc++.so* libc++.so*" },
	{ 0 },
};

const struct runtime thread_pool_runtime = { .frame_rules = frame_rules };
