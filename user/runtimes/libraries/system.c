/* The kernel and the C library. Whatever its runtime, a thread that sleeps does so through these.
 */
#include "runtimes/libraries/libraries.h"

#define KERNEL KIND(FRAME_KERNEL)

static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_LOCK,
	  .kinds = KERNEL,
	  .names =
		  "*queued_spin_lock_slowpath queued_read_lock_slowpath queued_write_lock_slowpath "
		  "rwsem_down_* rwsem_optimistic_spin rwsem_spin_on_owner rwsem_wake* osq_lock "
		  "__mutex_lock* __mutex_unlock_slowpath* mutex_spin_on_owner futex_lock_pi "
		  "futex_unlock_pi" },
	/* Whoever unmaps memory waits, under the map's lock, until all threads' CPUs have noted it.
	 */
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_LOCK,
	  .kinds = KERNEL,
	  .names = "*_flush_tlb_multi" },
	/* A sleeper's stack leaves out the locking functions, so these seem to sleep themselves. */
	{ .role = ROLE_SLEEPS_HERE,
	  .activity = ACTIVITY_LOCK,
	  .kinds = KERNEL,
	  .names = "vm_mmap_pgoff __vm_munmap do_mprotect_pkey do_madvise* madvise_lock *_sys_brk "
		   "*_sys_mremap do_mremap lock_mm_and_find_vma do_user_addr_fault do_page_fault "
		   "mmap_read_lock* mmap_write_lock* __vma_start_* __vma_enter_locked "
		   "locks_lock_inode_wait fcntl_setlk do_lock_file_wait" },
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_WAITING,
	  .kinds = KERNEL,
	  .names = "futex_wait futex_wait_multiple __futex_wait futex_do_wait futex_wait_queue "
		   "*_sys_sched_yield do_sched_yield" },
	/* For a child, for a signal, or for a reader to make room. */
	{ .role = ROLE_SLEEPS,
	  .activity = ACTIVITY_WAITING,
	  .kinds = KERNEL,
	  .names = "do_wait kernel_wait4 kernel_clone *sigsuspend* do_sigtimedwait *semtimedop "
		   "do_msgrcv *pipe_write pipe_wait_writable sock_alloc_send_pskb "
		   "sk_stream_wait_memory eventfd_read" },
	{ .role = ROLE_SLEEPS,
	  .activity = ACTIVITY_INPUT,
	  .kinds = KERNEL,
	  .names = "*pipe_read pipe_wait_readable sock_recvmsg sock_read_iter *_sys_recvfrom "
		   "*_sys_recvmsg do_accept n_tty_read do_sys_poll core_sys_select do_epoll_wait "
		   "ep_poll" },
	{ .role = ROLE_NAPS, .kinds = KERNEL, .names = "hrtimer_nanosleep *_sys_*nanosleep" },
	{ .role = ROLE_SYSTEM_CALL, .kinds = KERNEL, .names = "entry_SYSCALL_64* el0_svc*" },
	{ .role = ROLE_COPIES,
	  .kinds = KERNEL,
	  .names = "process_vm_rw* tcp_sendmsg unix_stream_sendmsg skb_copy_datagram_iter" },
	{ .role = ROLE_PASSES, .kinds = KERNEL, .names = "*" },

	{ .role = ROLE_WAITS, .activity = ACTIVITY_LOCK, .names = "*__lll_lock_wa*" },
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_LOCK,
	  .names = "*pthread_mutex_*lock* *pthread_rwlock_*lock* *pthread_spin_lock mtx_*lock "
		   "flockfile funlockfile __lock __unlock __lockfile" },
	/* Taking the mutex back as the wait ends is a part of that wait. */
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_WAITING,
	  .names = "*pthread_cond_*wait* *pthread_barrier_wait cnd_*wait" },
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_WAITING,
	  .names = "sched_yield __sched_yield __GI___sched_yield thrd_yield" },
	{ .role = ROLE_SEMAPHORE, .names = "sem_*wait __new_sem_wait* ___sem_*wait*" },
	{ .role = ROLE_COPIES, .names = "memcpy memmove __memcpy* __memmove*" },
	{ .role = ROLE_PASSES, .files = "libc.so* libc-2* libpthread* ld-musl* ld-linux* [vdso]" },
	/* The same in a static program. */
	{ .role = ROLE_PASSES,
	  .names = "syscall __futex_* __GI___futex_* futex_wait futex_wake *nanosleep usleep "
		   "__syscall_cancel* __internal_syscall_cancel __timedwait* __syscall_cp*" },
	{ 0 },
};

const struct runtime system_runtime = { .frame_rules = frame_rules };
