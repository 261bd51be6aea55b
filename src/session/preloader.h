// Loads symbols on threads of its own while the records are read. The build id section lists the objects that have
// samples, which says what will be needed before any sample does.
#pragma once

#include <thread>
#include <vector>

#include "perfdata/recording.h"
#include "session/object_finder.h"

namespace perfly::session {

class Preloader {
 public:
  Preloader(perfdata::Recording& recording, const ObjectFinder& finder);

 private:
  void load_beside(std::vector<const symbols::Object*> objects);

  std::vector<std::jthread> threads_;
};

}  // namespace perfly::session
