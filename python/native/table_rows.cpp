#include "native/table_rows.h"

namespace perfly::python {
namespace {

// The rows of one batch of records.
using MadeRows = std::optional<ArrowBuilder>;

class RowMaker final : public session::Worker {
 public:
  RowMaker(samples::Query& query, const TableColumns& columns)
      : filter_(query.filter()), columns_(columns), view_(query), rows_(columns.type()) {}

  void process(const session::Batch& batch, TextBuffer& /*out*/) override {
    filter_.for_each(batch, view_, [&] { columns_.add_row(view_, stack_names_, rows_); });
    rows_.escape_invalid_text();
    rows_.reserve_like(batch.found<MadeRows>().emplace(std::exchange(rows_, ArrowBuilder(columns_.type()))));
  }

 private:
  const samples::Filter& filter_;
  const TableColumns& columns_;
  samples::SampleView view_;
  StackNames stack_names_;
  ArrowBuilder rows_;
};

// Readers are slow on many small batches, so those are joined. A large one is not worth copying.
class RowSender {
 public:
  RowSender(const Pass& pass, const ArrowType& type, RowChannel::Sender& sender)
      : pass_(pass), type_(type), sender_(sender), joined_(type) {}

  void add(ArrowBuilder rows) {
    constexpr size_t kLargeBytes = 1 << 19, kMostRows = 1 << 16, kMostBytes = 16 << 20;
    pass_.check_whole();
    if (rows.byte_count() >= kLargeBytes && rows.length() != 0) {
      flush();
      return sender_.send(std::move(rows));
    }
    joined_.append(rows);
    if (joined_.length() >= kMostRows || joined_.byte_count() >= kMostBytes) flush();
  }

  void flush() {
    if (joined_.length() != 0) sender_.send(std::exchange(joined_, ArrowBuilder(type_)));
  }

 private:
  const Pass& pass_;
  const ArrowType& type_;
  RowChannel::Sender& sender_;
  ArrowBuilder joined_;
};

}  // namespace

std::shared_ptr<RowChannel> read_rows(const std::shared_ptr<Pass>& pass,
                                      const std::shared_ptr<const TableColumns>& columns) {
  constexpr size_t kTableBatchesAhead = 8;
  return std::make_shared<RowChannel>(kTableBatchesAhead, [pass, columns](RowChannel::Sender& sender) {
    samples::Query& query = pass->query();
    RowSender rows(*pass, columns->type(), sender);
    session::Plan plan;
    if (columns->has_lists()) plan.batch_size = 512;  // so that the rows stay in the processor's cache
    plan.collect = [&](const session::Batch& batch) { rows.add(*std::exchange(batch.found<MadeRows>(), {})); };
    plan.on_progress = [&](uint64_t, uint64_t) { sender.check_wanted(); };
    query.run(std::move(plan), [&] { return std::make_unique<RowMaker>(query, *columns); });
    pass->lost = query.tally().lost();
    rows.flush();
  });
}

}  // namespace perfly::python
