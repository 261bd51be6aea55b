// Sequences of labels, each stored once: a node is a label under a parent, and stands for the path to it.
// A node's slot follows from its path's labels and not from its parent's number, so the slots of a whole path can be
// fetched at once where each step would otherwise wait for the one before.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/prefetch.h"

namespace perfly::profile {

class PrefixTree {
 public:
  // Node 0 is the empty path. A node's number is higher than its parent's.
  static constexpr uint32_t kRoot = 0;
  struct Node {
    uint32_t parent;
    uint32_t label;
  };
  struct Path {
    uint32_t node = kRoot;
    uint32_t hash = 0;
  };

  PrefixTree();

  // One to one for each label, so that different paths stay apart down any length of equal labels.
  static uint32_t hash_of(uint32_t parent_hash, uint32_t label) {
    const uint32_t mixed = (parent_hash ^ parent_hash >> 15) + (label + 1) * 0x85ebca6bU;
    return mixed * 0x9e3779b1U;
  }

  Path child(Path parent, uint32_t label) {
    const uint32_t hash = hash_of(parent.hash, label);
    for (size_t slot = hash >> shift_;; slot = (slot + 1) & (slots_.size() - 1)) {
      const Slot& found = slots_[slot];
      if (found.node == kRoot) return {add(slot, parent.node, label), hash};
      if (found.parent == parent.node && found.label == label) return {found.node, hash};
    }
  }
  void prefetch(Path parent, uint32_t label) const { prefetch_line(&slots_[hash_of(parent.hash, label) >> shift_]); }

  Path path(std::span<const uint32_t> labels) {
    uint32_t hash = 0;
    for (const uint32_t label : labels) {
      hash = hash_of(hash, label);
      prefetch_line(&slots_[hash >> shift_]);
    }
    Path path;
    for (const uint32_t label : labels) path = child(path, label);
    return path;
  }

  const std::vector<Node>& nodes() const { return nodes_; }
  size_t size() const { return nodes_.size(); }

 private:
  struct Slot {
    uint32_t parent, label, node;
  };
  uint32_t add(size_t slot, uint32_t parent, uint32_t label);
  void grow();

  std::vector<Node> nodes_;
  std::vector<Slot> slots_;
  unsigned shift_;
};

}  // namespace perfly::profile
