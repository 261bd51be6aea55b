// Opening a recording, and its events, samples and tables.
#include "native/functions.h"
#include "native/sample_iterator.h"
#include "native/settings.h"
#include "native/table.h"
#include "tracepoint/format.h"

namespace perfly::python {
namespace {

Ref open_source(Arguments arguments) {
  const std::string path(as_text(arguments.bytes(0)));
  auto source = interruptibly([path] { return std::make_shared<Source>(path); });
  issue_warnings(source->opening_diagnostics());
  return to_handle(std::move(source));
}

Ref close_source(Arguments arguments) {
  arguments.handle<Source>(0)->close();
  return Ref::none();
}

Ref check_options(Arguments arguments) {
  arguments.handle<Source>(0)->check(Settings(arguments[1]).session_options());
  return Ref::none();
}

Ref describe_event(const perfdata::Event& event) {
  Ref description(PyDict_New());
  set_item(description, "name", to_str(event.name));
  set_item(description, "type", to_int(event.attr.type));
  set_item(description, "config", to_int(event.attr.config));
  set_item(description, "sample_type", to_int(event.attr.sample_type));
  const bool has_frequency = event.attr.has(perfdata::AttrFlag::Freq);
  set_item(description, "frequency", has_frequency ? to_int(event.attr.sample_period) : Ref::none());
  set_item(description, "period", has_frequency ? Ref::none() : to_int(event.attr.sample_period));
  const Ref fields(PyDict_New());
  if (event.format != nullptr) {
    for (const tracepoint::Field& field : event.format->fields) {
      check(PyDict_SetItem(fields.get(), to_str(field.name).get(), to_str(field.type).get()) == 0);
    }
  }
  set_item(description, "fields", fields);
  return description;
}

Ref list_events(Arguments arguments) { return to_tuple(arguments.handle<Source>(0)->header().events, describe_event); }

Ref iterate_samples(Arguments arguments) {
  const auto source = arguments.handle<Source>(0);
  const samples::QueryOptions options = Settings(arguments[1]).session_options();
  std::shared_ptr<Pass> pass;
  without_gil([&] { pass = std::make_shared<Pass>(source, options); });
  return make_sample_iterator(pass);
}

Ref plan_table(Arguments arguments) {
  const auto source = arguments.handle<Source>(0);
  const Settings settings(arguments[1]);
  const samples::QueryOptions options = settings.session_options();
  source->check(options);
  TableColumns columns(source->header(), source->rehearse(options), options.filter.events,
                       settings.get<std::optional<std::vector<std::string>>>("columns"));
  return to_handle(std::make_shared<Table>(source, options, std::move(columns)));
}

Ref table_lost(Arguments arguments) {
  const int64_t lost = arguments.handle<Table>(0)->lost;
  return lost >= 0 ? to_int(lost) : Ref::none();
}

Ref table_columns(Arguments arguments) {
  return to_tuple(arguments.handle<Table>(0)->columns.type().children,
                  [](const ArrowType& column) { return to_str(column.name); });
}

Ref table_schema(Arguments arguments) { return make_schema_capsule(*arguments.handle<Table>(0)); }
Ref table_stream(Arguments arguments) { return make_stream_capsule(arguments.handle<Table>(0)); }

}  // namespace

void add_recording_functions(PyObject* module) {
  static PyMethodDef functions[] = {
      function<open_source>("open"),
      function<close_source>("close"),
      function<check_options>("check_options"),
      function<list_events>("events"),
      function<iterate_samples>("samples"),
      function<plan_table>("table"),
      function<table_columns>("table_columns"),
      function<table_lost>("table_lost"),
      function<table_schema>("table_schema"),
      function<table_stream>("table_stream"),
      {},
  };
  check(PyModule_AddFunctions(module, functions) == 0);
}

}  // namespace perfly::python
