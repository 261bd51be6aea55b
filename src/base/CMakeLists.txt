perfly_library(base LINKS fmt::fmt absl::flat_hash_map absl::flat_hash_set absl::node_hash_map Threads::Threads)
