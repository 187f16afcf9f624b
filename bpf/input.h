/* Tells, as a thread is woken, whether it was waiting for input from a pipe or a socket. */
#pragma once

#include "arch.h"

#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_PIPE 0010000
#define FILE_TYPE_SOCKET 0140000
#define FAMILY_UNIX 1

/* Bytes beyond so many buffers are not counted. It is all that a pipe holds by default. */
#define MAX_BUFFERS 16

/* The pipe or socket that is the first argument of the task's system call, or NULL. */
static __always_inline struct file *channel_of(struct task_struct *task, __u64 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (fd >= BPF_CORE_READ(table, max_fds))
		return NULL;
	bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	__u32 type = BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK;

	return type == FILE_TYPE_PIPE || type == FILE_TYPE_SOCKET ? file : NULL;
}

/* NULL for a pipe. */
static __always_inline struct sock *socket_of(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	bool is_pipe = (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_PIPE;

	return is_pipe ? NULL : BPF_CORE_READ(socket, sk);
}

static __always_inline __u64 bytes_in_pipe(struct file *file)
{
	struct pipe_inode_info *pipe = BPF_CORE_READ(file, private_data);
	struct pipe_buffer *buffer = BPF_CORE_READ(pipe, bufs);
	__u32 count = BPF_CORE_READ(pipe, ring_size);
	__u64 bytes = 0;

	for (__u32 i = 0; i < MAX_BUFFERS && i < count; i++) {
		if (BPF_CORE_READ(buffer, ops))
			bytes += BPF_CORE_READ(buffer, len);
		buffer = (void *)buffer + bpf_core_type_size(struct pipe_buffer);
	}
	return bytes;
}

static __always_inline __u64 bytes_in_socket(struct sock *socket)
{
	struct sk_buff *packet = BPF_CORE_READ(socket, sk_receive_queue.next);
	__u32 count = BPF_CORE_READ(socket, sk_receive_queue.qlen);
	__u64 bytes = 0;

	for (__u32 i = 0; i < MAX_BUFFERS && i < count; i++) {
		bytes += BPF_CORE_READ(packet, len);
		packet = BPF_CORE_READ(packet, next);
	}
	return bytes;
}

/* The pipe or Unix socket that the waker is writing to, or NULL. */
static __always_inline struct file *channel_being_fed(struct task_struct *waker)
{
	struct system_call call = system_call_of(waker);
	struct file *file = call_writes(call.number) ? channel_of(waker, call.argument) : NULL;
	struct sock *socket = file ? socket_of(file) : NULL;

	return socket && BPF_CORE_READ(socket, __sk_common.skc_family) != FAMILY_UNIX ? NULL : file;
}

struct input_wait {
	__u64 bytes; /* that are there for it now */
	bool fed_by_waker;
};

/* A thread that polls may be waiting for anything, so there we go by what wakes it. `waker`
 * is NULL for an interrupt. */
static __always_inline bool waited_for_input(struct task_struct *task, struct task_struct *waker,
					     struct input_wait *wait)
{
	struct system_call call = system_call_of(task);
	bool reads = call_reads(call.number);

	if (!reads && !call_polls(call.number))
		return false;
	struct file *fed = waker ? channel_being_fed(waker) : NULL;
	struct file *file = reads ? channel_of(task, call.argument) : fed;

	if (!file)
		return false;
	struct sock *socket = socket_of(file);

	if (socket && !reads)
		socket = BPF_CORE_READ((struct unix_sock *)socket, peer);
	wait->bytes = socket ? bytes_in_socket(socket) : bytes_in_pipe(file);
	wait->fed_by_waker = fed != NULL;
	return true;
}
