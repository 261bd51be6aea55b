// A value that is made on first use, by one thread, while the others wait.
#pragma once

#include <mutex>

namespace perfly::symbols {

template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(Make make) const {
    std::call_once(once_, [&] { value_ = make(); });
    return value_;
  }

 private:
  mutable std::once_flag once_;
  mutable T value_{};
};

}  // namespace perfly::symbols
