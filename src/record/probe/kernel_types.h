// The few fields of the kernel's structures that the stack probe reads. libbpf finds their places in the running kernel
// by name, and ignores a suffix that starts with three underscores.
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode___probe {
  unsigned short i_mode;
  unsigned long i_ino;
  long long i_size;
};

struct qstr___probe {
  const char* name;
};

struct dentry___probe {
  struct dentry___probe* d_parent;
  struct qstr___probe d_name;
};

struct vfsmount___probe {
  struct dentry___probe* mnt_root;
};

struct mount___probe {
  struct mount___probe* mnt_parent;
  struct dentry___probe* mnt_mountpoint;
  struct vfsmount___probe mnt;
};

struct path___probe {
  struct vfsmount___probe* mnt;
  struct dentry___probe* dentry;
};

struct file___probe {
  struct inode___probe* f_inode;
  struct path___probe f_path;
  void* private_data;
};

struct fdtable___probe {
  unsigned int max_fds;
  struct file___probe** fd;
};

struct files_struct___probe {
  struct fdtable___probe* fdt;
};

struct in6_addr___probe {
  __u8 bytes[16];
};

struct sock_common___probe {
  __u32 skc_daddr;
  __u16 skc_dport, skc_num;
  unsigned short skc_family;
  unsigned char skc_state;
  struct in6_addr___probe skc_v6_daddr;
};

struct socket___probe {
  short type;
  struct sock_common___probe* sk;  // a sock begins with that
};

struct sockaddr_un___probe {
  char sun_path[108];
};

struct unix_address___probe {
  int len;
  struct sockaddr_un___probe name[0];
};

struct unix_sock___probe {
  struct unix_address___probe* addr;
  struct unix_sock___probe* peer;
};

struct list_head___probe {
  struct list_head___probe* next;
};

struct eventpoll___probe {
  struct list_head___probe rdllist;
};

// The type of `ffd` has had several names, and has always begun with the file.
struct epoll_file___probe {
  struct file___probe* file;
};

struct epitem___probe {
  struct list_head___probe rdllink;
  struct epoll_file___probe ffd;
};

struct pt_regs___probe {
#if defined(PERFLY_HOST_X86_64)
  unsigned long bp, di, si, dx, orig_ax;
#else
  __u64 regs[31];
  __u64 pstate, orig_x0;
  __s32 syscallno;
#endif
};

struct vm_area_struct___probe {
  unsigned long vm_start, vm_end;
  struct file___probe* vm_file;
};

struct xol_area___probe {
  unsigned long vaddr;
};

struct uprobes_state___probe {
  struct xol_area___probe* xol_area;
};

struct return_instance___probe {
  unsigned long stack, orig_ret_vaddr;
  struct return_instance___probe* next;
};

struct uprobe_task___probe {
  struct return_instance___probe* return_instances;
};

struct ns_common___probe {
  unsigned int inum;
};

struct pid_namespace___probe {
  struct ns_common___probe ns;
};

struct upid___probe {
  int nr;
  struct pid_namespace___probe* ns;
};

struct pid___probe {
  unsigned int level;
  struct upid___probe numbers[1];
};

struct mm_struct___probe {
  struct uprobes_state___probe uprobes_state;
  unsigned long start_code, end_code, start_stack;
  struct file___probe* exe_file;
};

struct thread_struct___probe {
#if defined(PERFLY_HOST_X86_64)
  unsigned long fsbase;
#else
  struct {
    unsigned long tp_value;
  } uw;
#endif
};

struct sched_entity___probe {
  __u64 sum_exec_runtime;
};

// The sizes of these fields differ between kernels.
struct sched_entity___in_queue {
  unsigned char sched_delayed;
};

struct task_struct___in_queue {
  int on_rq, on_cpu;
  struct sched_entity___in_queue se;
};

struct task_struct___probe {
  unsigned int __state;
  unsigned int in_iowait : 1;
  int pid, tgid;
  __u64 start_time;
  struct task_struct___probe* real_parent;
  struct files_struct___probe* files;
  struct mm_struct___probe* mm;
  struct sched_entity___probe se;
  struct thread_struct___probe thread;
  unsigned int flags;
  struct task_struct___probe* group_leader;
  struct pid___probe* thread_pid;
  struct uprobe_task___probe* utask;
  void* perf_event_ctxp;
};

struct task_struct___before_6_2 {
  void* perf_event_ctxp[2];  // the second is for software events
};

#pragma clang attribute pop
