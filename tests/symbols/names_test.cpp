#include <gtest/gtest.h>

#include "symbols/demangle.h"
#include "symbols/short_name.h"

namespace perfly::symbols {
namespace {

TEST(Demangle, CppKeepsParametersClonesAndVersions) {
  EXPECT_EQ(demangle("_ZNK2ns5Table4findEi.isra.0"), "ns::Table::find(int) const [clone .isra.0]");
  EXPECT_EQ(demangle("_Znwm@@GLIBCXX_3.4"), "operator new(unsigned long)@@GLIBCXX_3.4");
}

TEST(Demangle, RustHashesAreOnlyInTheFullName) {
  constexpr std::string_view kLegacy = "_ZN35_$LT$app..A$u20$as$u20$app..Run$GT$3run17h0123456789abcdefE";
  EXPECT_EQ(demangle(kLegacy), "<app::A as app::Run>::run");
  EXPECT_EQ(demangle(kLegacy, true), "<app::A as app::Run>::run::h0123456789abcdef");
  EXPECT_EQ(demangle("_ZN3app3run17h0123456789abcdefE.llvm.123"), "app::run");
  EXPECT_EQ(demangle("_RNvCs1234_3app3run"), "app::run");
  EXPECT_EQ(demangle("_RNvCs1234_3app3run.llvm.123"), "app::run");
}

TEST(Demangle, Ocaml) { EXPECT_EQ(demangle("camlStdlib__$2b_12"), "Stdlib.+_12"); }

TEST(Demangle, OtherNamesAreLeftAlone) {
  for (const char* name : {"main", "i", "_Z", "_Zebra", "_Reset", "_GLOBAL_OFFSET_TABLE_", "caml_alloc"}) {
    EXPECT_EQ(demangle(name), std::nullopt) << name;
  }
}

TEST(Demangle, RefusesNamesThatExplodeOrNestWithoutEnd) {
  std::string doubling = "_Z1f1AIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    doubling += std::string("S_IS") + previous + "_S" + previous + "_E";
  }
  EXPECT_EQ(demangle(doubling), std::nullopt);
  EXPECT_EQ(demangle("_Z1f" + std::string(8000, 'P') + "i"), std::nullopt);
  EXPECT_EQ(demangle("_RINvC1a1f" + std::string(8000, 'R') + "hE"), std::nullopt);
}

TEST(ShortName, FoldsByStructure) {
  const std::pair<const char*, const char*> cases[] = {
      {"void ns::Table<int, (Mode)1>::each<F>(F) const::{lambda(int)#2}::operator()(int)",
       "ns::Table<…>::each<…>::{lambda#2}::operator()"},
      {"unsigned long (anonymous namespace)::descend<0>(int&)", "(anonymous namespace)::descend<…>"},
      {"std::map<int, void (*)(int)>::at[abi:cxx11](int const&) const &", "std::map<…>::at"},
      {"bool std::operator< <char>(A<char> const&, B)", "std::operator< <…>"},
      {"auto std::operator<=><char>(A, B)", "std::operator<=><…>"},
      {"A::operator->() const", "A::operator->"},
      {"A<int>::operator unsigned long() const", "A<…>::operator unsigned long"},
      {"operator new[](unsigned long)@plt", "operator new[]@plt"},
      {"decltype ((f<int>)(0)) g<int>(int)", "g<…>"},
      {"void f<((1)>(2))>()", "f<…>"},
      {"non-virtual thunk to A<int>::run()", "non-virtual thunk to A<…>::run"},
      {"f(int) [clone .cold]", "f [clone .cold]"},
      {"<app::A as core::ops::Drop>::drop::{{closure}}", "<app::A as core::ops::Drop>::drop::{{closure}}"},
      {"core::ptr::drop_in_place::<Vec<fn(u8) -> u8>>", "core::ptr::drop_in_place::<…>"},
  };
  for (const auto& [name, expected] : cases) EXPECT_EQ(short_name(name), expected);
}

TEST(ShortName, KeepsWhatIsNotADemangledName) {
  for (const char* name : {"", "main", "[unknown]", "JS:*run (a) file.js:3", "py::<module>:/tmp/a.py", "a::b<c",
                           "main.(*Server).Run", "a::b)"}) {
    EXPECT_EQ(short_name(name), name);
  }
}

}  // namespace
}  // namespace perfly::symbols
