#include "tui/screens.h"

#include <algorithm>

#include "base/text.h"
#include "tui/annotate_view.h"
#include "tui/browser.h"
#include "tui/menu_view.h"
#include "tui/table_view.h"

namespace perfly::tui {

bool browse_report(session::Session& session, const profile::ReportOptions& options,
                   const annotate::SourceOptions& sources, const std::function<void()>& on_read) {
  const std::shared_ptr<session::Session> borrowed(std::shared_ptr<void>(), &session);
  const auto profile = std::make_shared<BrowseProfile>(borrowed, options, sources);
  profile->read_all();
  auto table = std::make_unique<TableView>([&] { return std::shared_ptr(profile); }, options);
  on_read();
  if (profile->events_with_samples().empty()) return false;
  Browser browser;
  browser.push(std::move(table));
  browser.run();
  return true;
}

void browse_annotations(annotate::Annotator& annotator, std::span<const annotate::FunctionSamples> all,
                        std::span<const annotate::FunctionSamples> chosen, bool by_line) {
  std::vector<MenuView::Choice> choices;
  for (const annotate::FunctionSamples& samples : chosen) {
    const auto annotate_function = [&annotator, all, &samples](annotate::Function function) {
      const auto found = std::ranges::find_if(all, [&](const annotate::FunctionSamples& candidate) {
        return candidate.event == samples.event && candidate.function.object == function.object &&
               candidate.function.symbol == function.symbol;
      });
      return annotator.annotate(found != all.end() ? *found : annotate::FunctionSamples{function, samples.event});
    };
    const auto& [object, symbol] = samples.function;
    choices.push_back(
        {printable(fmt::format("{:6.2f}%  {}  {}  {}", profile::percent_of(samples.total.period, samples.event_period),
                               samples.event->name, fit(object->name(), 20),
                               symbol != nullptr ? symbol->name() : "[unknown]")),
         [annotate_function, &samples, by_line](Navigator& navigator) {
           navigator.push(std::make_unique<AnnotateView>(annotate_function, samples.function, by_line));
         }});
  }
  const auto open_first = choices.front().act;
  Browser browser;
  if (choices.size() > 1)
    browser.push(std::make_unique<MenuView>("Functions", std::move(choices), MenuView::AfterChoice::Stay));
  open_first(browser);
  browser.run();
}

}  // namespace perfly::tui
