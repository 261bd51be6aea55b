// One worker's part of a StackProfile, numbered in the order in which that worker met things.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "profile/stacks/path_cache.h"
#include "profile/stacks/sample_stack.h"
#include "profile/stacks/stack_profile.h"

namespace perfly::profile {

struct StackCounter final : session::Worker {
  // Label 0 is the root of cut stacks, and has no frame.
  struct Label {
    const session::Frame* frame;
    uint32_t inline_depth;
  };
  struct Rows {
    uint64_t batch;
    std::vector<SampleRow> rows;
  };

  StackCounter(session::Session& session, const StackProfileOptions& options, const perfdata::Event* only);
  void process(const session::Batch& batch, TextBuffer& out) override;

  std::vector<Label> labels;
  PrefixTree tree;
  std::vector<NamedThread> threads;
  std::vector<EventSummary> events;
  std::vector<StackTotal> totals;
  std::vector<Rows> row_batches;
  Examiner examiner;

 private:
  struct ThreadSlot {
    const std::string* comm = nullptr;
    uint32_t number = 0;
  };
  void find_runs(const session::Item& item);
  uint32_t new_run(const CountedFrame& frame);
  uint32_t stack_of(std::span<const uint32_t> runs);
  uint32_t number_of(const session::Thread& thread);
  void add_to_total(uint32_t event, uint32_t thread, uint64_t weight);

  const StackProfileOptions& options_;
  const perfdata::Event* only_;
  const session::SampleFilter& filter_;
  session::Resolver resolver_;
  session::StackBuilder builder_;
  const session::Stack no_stack_;
  perfdata::Sample sample_;
  // A run is the labels of one real frame: its function, and those inlined there.
  PrefixTree runs_;
  std::vector<uint32_t> run_of_frame_;  // by CountedFrame::key
  std::vector<uint32_t> sample_runs_;
  std::vector<uint32_t> path_;
  PathCache known_;  // gives the stack for rows, and otherwise the index of the total
  absl::flat_hash_map<const session::Frame*, uint32_t> label_of_frame_;
  absl::flat_hash_map<std::pair<const symbols::Object*, const symbols::Symbol*>, uint32_t> label_of_function_;
  std::vector<ThreadSlot> recent_names_;  // by task
  absl::flat_hash_map<std::pair<const session::Task*, const std::string*>, uint32_t> thread_numbers_;
};

// Joins the workers' parts.
StackProfile merge_counters(std::span<const std::unique_ptr<StackCounter>> counters, Detail detail);

}  // namespace perfly::profile
