// The command or package that mends what an object lacks.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "symbols/object.h"
#include "symbols/symbol_options.h"

namespace perfly::profile {

class Remedies {
 public:
  explicit Remedies(const symbols::SymbolOptions& options) : root_(options.symfs) {}

  std::string for_symbols(const symbols::Object& object);
  static std::string for_binary(const symbols::Object& object);
  static std::string for_unwind_information(const symbols::Object& object);

 private:
  std::string for_stripped(const symbols::Object& object);
  // Empty unless dpkg installed the file.
  std::string debian_package_of(const std::string& path);

  std::string root_;
  // Each package's name, and its list of files.
  std::optional<std::vector<std::pair<std::string, std::string>>> packages_;
};

}  // namespace perfly::profile
