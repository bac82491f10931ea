#include "front.h"

#include <pinncheck/session.h>

#include <nlohmann/json.hpp>

#include <iostream>

namespace pinncheck {
namespace {

int print(const Outcome& outcome, bool json) {
  if (Session::is_leader()) {
    std::cout << (json ? outcome.json : outcome.text) << std::flush;
    for (const std::string& warning : outcome.warnings)
      std::cerr << "note: " << warning << '\n';
    if (!outcome.error.empty())
      std::cerr << "error: " << outcome.error << '\n';
    if (!std::cout) {
      std::cerr << "error: the result cannot be written to standard output.\n";
      return static_cast<int>(Status::bad_input);
    }
  }
  return static_cast<int>(outcome.status);
}

int parse_and_run(int argc, char** argv, CLI::App& app, const Call& call) {
  try {
    app.parse(argc, argv);
    if (!call.run)
      throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string message = error.what() + (". See '" + app.get_name() + " --help'.");
    const nlohmann::ordered_json json{
        {"format_version", 1}, {"error", message}, {"warnings", nlohmann::json::array()}};
    return print({Status::bad_input,
                  json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n",
                  "",
                  {},
                  message},
                 std::find(argv, argv + argc, std::string_view("--json")) != argv + argc);
  }
  const Session session(call.threads);
  return print(call.run(), call.json);
}

} // namespace

void add_shared_options(CLI::App& command, Call& call) {
  command.add_flag("--json", call.json, "Print one JSON object, and nothing else");
  command.add_option("--threads", call.threads, "Threads for each process (default: all cores)")
      ->check(CLI::Range(1, 4096))
      ->option_text("N");
}

int run_program(int argc, char** argv, const char* name, const char* summary,
                void (*describe)(CLI::App&, Call&)) {
  try {
    CLI::App app(summary, name);
    app.set_version_flag("--version", name + (" " + version()));
    Call call;
    describe(app, call);
    return parse_and_run(argc, argv, app, call);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return static_cast<int>(Status::no_answer);
  }
}

} // namespace pinncheck
