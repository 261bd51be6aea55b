// Deep inlining of templates, lambdas and members, with cold parts.
namespace shapes {

volatile int sink;

template <class T, int Size>
struct Row {
  T cells[Size];

  template <class Visit>
  void each(Visit visit) {
    for (T& cell : cells) visit(cell);
  }
  T operator[](int index) const;
};

template <class T, int Size>
T Row<T, Size>::operator[](int index) const {
  if (index >= Size) throw index;
  return cells[index];
}

namespace {
__attribute__((noinline)) long total(int seed) {
  struct Local {
    __attribute__((noinline)) static int twist(const Row<int, 9>& row, int index) { return row[index] * sink; }
  };
  Row<Row<int, 9>, 5> grid{};
  long sum = 0;
  grid.each([&](Row<int, 9>& row) {
    row.each([&](int& cell) { cell = sink + seed; });
    sum += row[seed] + Local::twist(row, sink);
  });
  return sum;
}
}  // namespace

}  // namespace shapes

int main(int count, char**) { return shapes::total(count) > 0; }
