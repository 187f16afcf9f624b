/*
 * The few kernel types that we touch, with only the fields that we read. libbpf finds their real
 * offsets when it loads the programs, so the build needs no kernel's BTF.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define PF_EXITING 0x00000004
#define PF_SIGNALED 0x00000400
#define PF_IO_WORKER 0x00000010
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

/* The same in every kernel. */
struct upid {
	int nr;
	__u64 ns;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct rq {
	__u64 prev_steal_time;
	__u64 prev_steal_time_rq;
};

struct cfs_rq {
	struct rq *rq;
	__u64 throttled_clock_pelt;
	int throttle_count;
};

struct sched_entity {
	__u64 sum_exec_runtime;
	__u64 prev_sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	unsigned long long run_delay;
};

struct mm_struct {
	unsigned long start_code, end_code, end_data, start_stack;
};

struct inode {
	unsigned short i_mode;
	unsigned int i_nlink;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct vm_area_struct {
	struct file *vm_file;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct pipe_buffer {
	unsigned int len;
	const struct pipe_buf_operations *ops;
};

struct pipe_inode_info {
	unsigned int ring_size;
	struct pipe_buffer *bufs;
};

struct sk_buff {
	struct sk_buff *next;
	unsigned int len;
};

struct sk_buff_head {
	struct sk_buff *next;
	__u32 qlen;
};

struct sock_common {
	unsigned short skc_family;
};

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
};

struct socket {
	struct sock *sk;
};

struct unix_sock {
	struct sock *peer;
};

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
	struct {
		unsigned long tp_value;
	} uw;
#else
	unsigned long fsbase;
#endif
};

struct task_struct {
	unsigned int __state;
	unsigned int flags;
	int on_cpu;
	bool throttled;
	unsigned int in_execve : 1;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	char comm[16];
	struct files_struct *files;
	struct css_set *cgroups;
	struct bpf_local_storage *bpf_storage;
	struct thread_struct thread;
};

struct bpf_iter__task {
	struct task_struct *task;
};

#pragma clang attribute pop
