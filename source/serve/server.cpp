#include "serve/server.h"

#include "serve/requests.h"
#include "support/progress.h"

#include <pinncheck/errors.h>
#include <pinncheck/session.h>

#include <unistd.h>

namespace pinncheck::serve {
namespace {

/// It rises only if a request or a key changes its meaning. New ones leave it as it is.
constexpr int protocol_version = 1;

void answer_requests(const CommandLine& run) {
  Connection connection;
  connection.send({{{"pinncheck", version()}, {"protocol", protocol_version}}});
  Requests requests(connection, run);
  while (const std::optional<Message> request = connection.next_request()) {
    Monitor monitor{.should_stop = [&] { return connection.is_cancelled(); }};
    if (request->header.contains("progress") && request->header["progress"] == true)
      monitor.on_progress = [&](const std::string& text) { connection.send({{{"progress", text}}}); };
    const MonitorScope scope(monitor);
    connection.send(requests.answer(*request));
  }
}

} // namespace

void leave_launcher() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry)
    for (const std::string_view prefix : {"OMPI_", "PMIX_", "PMI_", "SLURM_"})
      if (const std::string_view setting = *entry; setting.starts_with(prefix))
        names.emplace_back(setting.substr(0, setting.find('=')));
  for (const std::string& name : names)
    ::unsetenv(name.c_str());
}

Outcome run_server(const CommandLine& run) {
  try {
    answer_requests(run);
    return {};
  } catch (const InputError& error) {
    return {.status = Status::bad_input, .json = "", .text = "", .warnings = {}, .error = error.what()};
  }
}

} // namespace pinncheck::serve
