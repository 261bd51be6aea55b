#include <csignal>
#include <exception>
#include <new>

#include "base/error.h"
#include "cli/console.h"
#include "cli/dispatch.h"

int main(int argc, char** argv) {
  using perfly::ErrorKind;
  try {
    return perfly::cli::dispatch({argv + 1, argv + argc});
  } catch (const perfly::Error& error) {
    if (error.kind() == ErrorKind::BrokenPipe) return 128 + SIGPIPE;
    if (error.kind() == ErrorKind::Interrupted) return 128 + SIGINT;
    perfly::cli::tell(error.what());
    return error.kind() == ErrorKind::Usage ? 2 : 1;
  } catch (const std::bad_alloc&) {
    perfly::cli::tell("out of memory");
  } catch (const std::exception& error) {
    perfly::cli::tell(error.what());
  }
  return 1;
}
