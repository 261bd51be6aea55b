// The programs of --off-cpu. They tell what a thread that is off its CPU waits on, and who wakes it.
//
//     thread      ---running---| leaves ...... is woken ...... returns |---running---
//     each wait                 perfly_wait    perfly_wakeup
//     threshold                 perfly_leave   perfly_wakeup   perfly_return
//
// With a threshold, nothing is written before a wait's length is known. A thread's stack does not change while it is
// off the CPU, so it is copied as the thread returns, and only after a long wait. A short one costs one small piece.
#pragma once

// The threads that have left a CPU or come to one, by the kernel's own tids.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1);  // set if waits are watched
  __type(key, __u32);
  __type(value, struct watched_thread);
} watched_threads SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct wait_settings);
} wait_settings SEC(".maps");

static __always_inline const struct wait_settings* find_wait_settings(void) {
  const __u32 zero = 0;
  return bpf_map_lookup_elem(&wait_settings, &zero);
}

static __always_inline struct wait_piece* begin_wait_piece(struct draft* draft, __u32 kernel_tid) {
  struct wait_piece* wait = (struct wait_piece*)&draft->body;
  __builtin_memset(wait, 0, __builtin_offsetof(struct wait_piece, text));
  wait->kernel_tid = kernel_tid;
  return wait;
}

static __always_inline void send_wait_piece(void* context, struct draft* draft, __u32 kind) {
  const struct wait_piece* wait = (struct wait_piece*)&draft->body;
  send_piece(context, draft, kind, __builtin_offsetof(struct wait_piece, text) + wait->text_size, 0);
}

static __always_inline void send_kernel_chain(void* context, struct draft* draft) {
  enum { kKernelChainRoom = 64 * sizeof(__u64) };
  const long size = bpf_get_stack(context, draft->body.bytes, kKernelChainRoom, 0);
  if (size > 0) send_piece(context, draft, kPieceKernelChain, size, 0);
}

static __always_inline struct watched_thread* find_or_add_thread(__u32 tid) {
  struct watched_thread* known = bpf_map_lookup_elem(&watched_threads, &tid);
  if (known) return known;
  const struct watched_thread unknown = {};
  bpf_map_update_elem(&watched_threads, &tid, &unknown, BPF_NOEXIST);
  return bpf_map_lookup_elem(&watched_threads, &tid);
}

static __always_inline void mark_measured(struct watched_thread* thread, struct task_struct___probe* task) {
  thread->is_measured = 1;
  struct watched_thread* leader = find_or_add_thread(task->tgid);
  if (leader) leader->leads_measured = 1;
}

// Runs in a measured thread as it leaves its CPU, before the kernel writes the sample.
SEC("perf_event")
int perfly_wait(void* context) {
  const struct wait_settings* settings = find_wait_settings();
  struct draft* draft = settings ? take_draft() : 0;
  if (!draft) return kKeepSample;
  struct task_struct___probe* task = (void*)bpf_get_current_task_btf();
  // With a threshold, the sample has no chain: walking the kernel's stack at each switch would double the cost. The
  // call tells as much of any wait that a signal can end.
  if (settings->threshold != 0 && (task->__state & kTaskUninterruptible) != 0) send_kernel_chain(context, draft);
  send_user_stack(context, draft, task, task->__state != 0);

  struct wait_piece* wait = begin_wait_piece(draft, task->pid);
  struct watched_thread* thread = find_or_add_thread(task->pid);
  wait->state = task->__state;
  struct awaited awaited = {};
  if (wait->state != 0) {
    awaited = find_awaited(task, settings);
    describe_wait(wait, task, settings, &awaited);
  }
  if (thread) {
    if (!thread->is_measured) mark_measured(thread, task);
    thread->awaited = awaited;
    thread->state = wait->state;
    thread->woken = 0;
    thread->since = bpf_ktime_get_ns();
  }
  send_wait_piece(context, draft, kPieceWait);
  return_draft(draft);
  return kKeepSample;
}

// A thread can be preempted after it has said that it is going to sleep. From Linux 6.12 on, one that does sleep may
// stay in its CPU's queue for a while.
static __always_inline __u32 leaving_state_of(struct task_struct___probe* task) {
  struct task_struct___in_queue* queued = (void*)task;
  const __u32 state = task->__state;
  if (state == 0 || !BPF_CORE_READ_BITFIELD_PROBED(queued, on_rq)) return state;
  return bpf_core_field_exists(queued->se.sched_delayed) && BPF_CORE_READ_BITFIELD_PROBED(queued, se.sched_delayed)
             ? state
             : 0;
}

static __always_inline void send_bare_piece(void* context, __u32 kernel_tid, __u32 kind) {
  struct draft* draft = take_draft();
  if (!draft) return;
  begin_wait_piece(draft, kernel_tid)->times.returned = kind == kPieceReturn ? draft->switched_at : 0;
  send_wait_piece(context, draft, kind);
  return_draft(draft);
}

// Python's frames are the one part of a stack that can go while its thread sleeps: an interpreter that ends frees those
// of its other threads.
static __always_inline void send_python_frames(void* context, struct task_struct___probe* task) {
  const __u32 cpu = bpf_get_smp_processor_id();
  const volatile __u64* limit = bpf_map_lookup_elem(&write_limits, &cpu);
  struct draft* draft = limit ? take_draft() : 0;
  if (!draft) return;
  const __s64 size = python_read_frames(thread_pointer_of(task), 0, (struct python_stack*)&draft->body);
  if (size != 0 && size <= (__s64)(*limit - draft->written) && !send_piece(context, draft, kPieceRuntime, size, 0)) {
    begin_wait_piece(draft, task->pid);
    send_wait_piece(context, draft, kPieceLeave);
  }
  return_draft(draft);
}

// In place of perfly_wait. The kernel writes no sample.
SEC("perf_event")
int perfly_leave(__u64* context) {
  enum { kDropSample = 0 };
  const struct wait_settings* settings = find_wait_settings();
  struct task_struct___probe* task = (void*)bpf_get_current_task_btf();
  if (!settings || task->pid == 0 || (task->__state & kTaskDead) != 0) return kDropSample;
  struct watched_thread* thread = find_or_add_thread(task->pid);
  if (!thread) return kDropSample;
  if (!thread->is_measured) {
    mark_measured(thread, task);
    thread->born = task->start_time;
    thread->switch_address = context[kSavedProgramCounter];
    send_bare_piece(context, task->pid, kPieceLeave);
  }
  const __u32 state = leaving_state_of(task);
  if (state != 0 && task->pid != task->tgid) send_python_frames(context, task);
  const __u64 now = bpf_ktime_get_ns();
  thread->state = state;
  thread->cpu = bpf_get_smp_processor_id();
  thread->awaited = state != 0 ? find_awaited(task, settings) : (struct awaited){};
  read_frame_registers((void*)bpf_task_pt_regs((void*)task), thread->frame_registers);
  asm volatile("" ::: "memory");
  thread->since = now;
  return kDropSample;
}

// The recorder has no maps of other processes. One that has not left its CPU yet is known by its parent.
static __always_inline int may_be_measured(struct task_struct___probe* task) {
  const __u32 process = task->tgid, parent = task->real_parent->tgid;
  const struct watched_thread* leader = bpf_map_lookup_elem(&watched_threads, &process);
  if (leader && leader->leads_measured) return 1;
  leader = bpf_map_lookup_elem(&watched_threads, &parent);
  return leader && leader->leads_measured;
}

static __always_inline int is_on_cpu(struct task_struct___probe* task) {
  struct task_struct___in_queue* queued = (void*)task;
  return bpf_core_field_exists(queued->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(queued, on_cpu);
}

// Runs in whichever thread or interrupt wakes any thread.
SEC("tp_btf/sched_waking")
int perfly_wakeup(__u64* context) {
  struct task_struct___probe* sleeper = (void*)context[0];
  const __u32 woken = sleeper->pid;
  if (woken == (__u32)bpf_get_current_pid_tgid()) return 0;
  const int was_on_cpu = is_on_cpu(sleeper);
  struct watched_thread* thread = bpf_map_lookup_elem(&watched_threads, &woken);
  if (!thread && was_on_cpu && may_be_measured(sleeper)) thread = find_or_add_thread(woken);
  const struct wait_settings* settings = thread ? find_wait_settings() : 0;
  if (!settings) return 0;
  // The thread has not been seen to leave its CPU, but it may be past turning back. Only its return will tell.
  const int is_early = thread->since == 0 || thread->state == 0 || thread->woken >= thread->since;
  thread->woken = bpf_ktime_get_ns();
  if (is_early && (settings->tells_of_returns || !was_on_cpu)) return 0;
  struct file___probe* ready =
      !is_early && thread->awaited.epoll != 0 ? find_ready_file((void*)thread->awaited.epoll) : 0;
  // Without perfly_return, `since` may still be that of the wait before.
  const int is_long =
      (was_on_cpu && !settings->tells_of_returns) || thread->woken - thread->since >= settings->threshold;
  if (!is_long && settings->tells_of_returns) {
    if (!ready) return 0;
    thread->awaited.file = (__u64)ready;
    thread->awaited.ready_inode = BPF_CORE_READ(ready, f_inode, i_ino);
    return 0;
  }

  struct draft* draft = take_draft();
  if (!draft) return 0;
  if (is_long) {
    struct task_struct___probe* task = (void*)bpf_get_current_task_btf();
    send_kernel_chain(context, draft);
    if (may_be_measured(task)) send_user_stack(context, draft, task, 1);
  }
  struct wait_piece* wakeup = begin_wait_piece(draft, woken);
  bpf_get_current_comm(wakeup->waker_name, sizeof wakeup->waker_name);
  describe_file(wakeup, ready);
  send_wait_piece(context, draft, kPieceWakeup);
  return_draft(draft);
  return 0;
}

// An interrupt may sample a thread between its switch and perfly_return, and its wait must have ended by then.
SEC("tp_btf/sched_switch")
int perfly_switch(void* context __attribute__((unused))) {
  const __u32 zero = 0;
  struct draft* draft = bpf_map_lookup_elem(&stack_drafts, &zero);
  if (draft) draft->switched_at = bpf_ktime_get_ns();
  return 0;
}

// A new thread, or one that slept before the recording, was not seen to leave. Nothing tells yet whether it is
// measured, so each of the machine's threads says once that it runs.
static __always_inline void tell_of_first_return(void* context, struct watched_thread* thread,
                                                 struct task_struct___probe* task) {
  const __u64 born = task->start_time;
  if (thread->born == born) return;
  // Otherwise its tid was another thread's.
  const __u8 leads_measured = thread->born == 0 && thread->leads_measured;
  *thread = (struct watched_thread){.born = born, .leads_measured = leads_measured};
  send_bare_piece(context, task->pid, kPieceReturn);
}

// In each thread as it gets a CPU. Interrupts must be off, or their programs would find the draft taken.
static __always_inline int tell_of_return(void* context) {
  const struct wait_settings* settings = find_wait_settings();
  struct task_struct___probe* task = (void*)bpf_get_current_task_btf();
  if (!settings || !settings->tells_of_returns || task->pid == 0) return 0;
  struct watched_thread* thread = find_or_add_thread(task->pid);
  if (!thread) return 0;
  if (!thread->is_measured || thread->since == 0) {
    tell_of_first_return(context, thread, task);
    return 0;
  }

  const __u64 since = thread->since, woken = thread->woken;
  thread->since = thread->woken = 0;
  struct draft* draft = take_draft();
  if (!draft) return 0;
  // The kernel may have passed over perfly_switch.
  if (draft->switched_at < since || draft->switched_at < woken) draft->switched_at = bpf_ktime_get_ns();
  const int is_long = draft->switched_at >= since + settings->threshold;
  if (is_long) {
    if ((thread->state & kTaskUninterruptible) != 0) send_kernel_chain(context, draft);
    send_user_stack(context, draft, task, thread->state != 0);
  }
  struct wait_piece* wait = begin_wait_piece(draft, task->pid);
  wait->state = thread->state;
  wait->times = (struct wait_times){since, woken, draft->switched_at, thread->switch_address, thread->cpu};
  wait->flags = is_long ? kWaitIsLong : 0;
  if (wait->state != 0) describe_wait(wait, task, settings, &thread->awaited);
  // Nothing has kept that file from being closed since the wake-up.
  if (thread->awaited.epoll != 0 && wait->inode != thread->awaited.ready_inode) wait->has_file = wait->text_size = 0;
  send_wait_piece(context, draft, kPieceReturn);
  return_draft(draft);
  return 0;
}

extern void bpf_local_irq_save(unsigned long* flags) __ksym __weak;
extern void bpf_local_irq_restore(unsigned long* flags) __ksym __weak;

// From Linux 6.16 on.
SEC("tp_btf/sched_exit_tp")
int perfly_return(__u64* context) {
  const int has_switched = (__u8)context[0];
  if (!has_switched) return 0;
  unsigned long flags;
  bpf_local_irq_save(&flags);
  tell_of_return(context);
  bpf_local_irq_restore(&flags);
  return 0;
}

// Before that. The kernel calls this function for as long as any thread of the machine has a perf event.
SEC("fentry/__perf_event_task_sched_in")
int perfly_sched_in(void* context) { return tell_of_return(context); }
