// Makes a sample's stack from what was recorded of it: a call chain, an LBR call stack, or registers and a stack copy.
#pragma once

#include <memory>
#include <vector>

#include "perfdata/header.h"
#include "session/level_cache.h"
#include "session/resolver.h"
#include "session/stack_options.h"
#include "unwind/stack_end.h"

namespace perfly::unwind {
class Unwinder;
}

namespace perfly::session {

struct StackFrame {
  Address address;
  const Frame* frame;
  perfdata::CpuMode mode;
  // The address is a return address, so the line that matters is that of the instruction before it.
  bool follows_call = false;
};

struct Stack {
  // The innermost first; empty if the sample has no call chain. Inlined frames come before the one that holds them.
  std::vector<StackFrame> frames;
  unwind::StackEnd end = unwind::StackEnd::NotUnwound;
  // Unwinding stopped for the reason in `end`, and the outer frames are those of the recorded frame-pointer chain.
  bool continued = false;

  // Whether the outermost frames are known to be missing.
  bool is_cut() const { return unwind::is_cut(end) && !continued; }
};

// One for each worker.
class StackBuilder {
 public:
  // With the session's options.
  explicit StackBuilder(Resolver& resolver);
  StackBuilder(Resolver& resolver, StackOptions options);
  StackBuilder(StackBuilder&&) noexcept;
  ~StackBuilder();

  // The result holds until the next call.
  const Stack& build(const Item& item, const perfdata::Sample& sample);

 private:
  // What the addresses after the first are.
  enum class Callers { Calls, ReturnAddresses };

  // Appends the part of the chain that is not the user's, and keeps that part in `chain_`. False if the chain
  // has a marker that is not understood.
  bool split_chain(const Item& item, const perfdata::Sample& sample);
  void add_lbr_stack(const Item& item, const perfdata::BranchStack& branches);
  bool wants_unwinding(const Item& item, const perfdata::Sample& sample) const;
  void add_unwound(const Item& item, const perfdata::Sample& sample);
  void insert_link_register(const Item& item, const perfdata::Sample& sample);
  void add(const Item& item, perfdata::CpuMode mode, std::span<const Address> addresses, Callers callers);
  std::span<const Frame* const> find_levels(const Item& item, perfdata::CpuMode mode, LevelCache::Key key,
                                            bool follows_call);
  unwind::Unwinder& unwinder();

  Resolver& resolver_;
  FrameTable& frames_;
  const perfdata::Header& header_;
  StackOptions options_;
  Stack stack_;
  size_t depth_ = 0;
  std::vector<Address> chain_;
  LevelCache cache_;
  const Frame* found_ = nullptr;  // what `find_levels` returns a view of
  std::unique_ptr<unwind::Unwinder> unwinder_;
  bool told_unsupported_ = false;
};

}  // namespace perfly::session
