#include "front.h"

#include "commands/output_folder.h"
#include "report/json.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/printable.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <pinncheck/session.h>

#include <boost/algorithm/string/replace.hpp>
#include <tbb/global_control.h>

#include <iostream>

namespace pinncheck {
namespace {

/// An error has line breaks of its own, round an excerpt. Those within an argument are spelled out.
std::string printable_error(std::string error, const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments)
    if (!trimmed(argument).empty())
      boost::replace_all(error, argument, printable(argument));
  return printable_lines(error);
}

int print(const Outcome& outcome, bool json, const std::vector<std::string>& arguments) {
  if (Session::is_leader()) {
    std::cout << printable_lines(json ? outcome.json : outcome.text) << std::flush;
    for (const std::string& warning : outcome.warnings)
      std::cerr << "note: " << printable(warning) << '\n';
    if (!outcome.error.empty())
      std::cerr << "error: " << printable_error(outcome.error, arguments) << '\n';
    if (!std::cout) {
      std::cerr << "error: the result cannot be written to standard output.\n";
      return static_cast<int>(Status::bad_input);
    }
  }
  return static_cast<int>(outcome.status);
}

Outcome with_warnings(Outcome outcome, const std::vector<std::string>& warnings) {
  if (warnings.empty())
    return outcome;
  append(outcome.warnings, warnings);
  report::Json json = report::Json::parse(outcome.json);
  for (const std::string& warning : warnings)
    json["warnings"].push_back(warning);
  outcome.json = report::json_text(json);
  return outcome;
}

/// For a call that fails before its command starts. Earlier results must not read as its own either.
int refuse(const std::string& message, const std::vector<std::string>& arguments) {
  const std::string out = value_of("--out", arguments);
  const std::vector<std::string> warnings =
      out.empty() ? std::vector<std::string>{}
                  : commands::abandon_results(out, {arguments.begin(), arguments.end()});
  report::Json json = report::result_object();
  json["error"] = message;
  json["warnings"] = warnings;
  return print({Status::bad_input, report::json_text(json), "", warnings, message},
               contains(arguments, "--json"), arguments);
}

/// Parsing fills in `call`. `warnings` must outlive `app`.
void parse(const std::vector<std::string>& arguments, CLI::App& app, const Call& call,
           std::vector<std::string>& warnings) {
  guard_empty_values(app, warnings);
  app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  if (!call.run)
    throw CLI::RequiredError("A command");
}

int parse_and_run(const std::vector<std::string>& arguments, CLI::App& app, const Call& call) {
  std::vector<std::string> warnings;
  try {
    parse(arguments, app, call, warnings);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return refuse(error.what() + (". See '" + app.get_name() + " --help'."), arguments);
  }
  std::error_code ignored;
  if (const char* folder = std::getenv("TMPDIR");
      folder != nullptr && *folder != '\0' && !std::filesystem::exists(folder, ignored))
    warnings.push_back(std::string("TMPDIR named a folder that did not exist: ") + folder + ".");
  std::optional<Session> session;
  std::optional<tbb::global_control> thread_limit;
  try {
    if (call.needs_session || parallel::is_launched())
      session.emplace(call.threads);
    else if (call.threads > 0)
      thread_limit.emplace(tbb::global_control::max_allowed_parallelism, call.threads);
  } catch (const InputError& error) {
    return refuse(error.what(), arguments);
  }
  return print(with_warnings(call.run(), warnings), call.json, arguments);
}

} // namespace

void add_shared_options(CLI::App& command, Call& call) {
  command.add_flag("--json", call.json, "Print one JSON object, and nothing else");
  command.add_option("--threads", call.threads, "Threads for each process (default: all cores)")
      ->transform(whole_number())
      ->check(CLI::Range(1, 4096))
      ->option_text("N");
}

Outcome run_arguments(const std::vector<std::string>& arguments, Describe describe) {
  std::vector<std::string> warnings;
  CLI::App app;
  Call call;
  describe(app, call);
  try {
    parse(arguments, app, call, warnings);
  } catch (const CLI::ParseError& error) {
    return {Status::bad_input, "", "", warnings, error.what() + std::string(". See 'pinncheck --help'.")};
  }
  std::optional<tbb::global_control> thread_limit;
  if (call.threads > 0)
    thread_limit.emplace(tbb::global_control::max_allowed_parallelism, call.threads);
  return with_warnings(call.run(), warnings);
}

int run_program(int argc, char** argv, const char* name, const char* summary, Describe describe) {
  try {
    CLI::App app(summary, name);
    app.set_version_flag("--version", name + (" " + version()));
    Call call;
    describe(app, call);
    return parse_and_run(arguments_of(argc, argv), app, call);
  } catch (const std::exception& error) {
    std::cerr << "error: " << printable_lines(error.what()) << '\n';
    return static_cast<int>(Status::no_answer);
  }
}

} // namespace pinncheck
