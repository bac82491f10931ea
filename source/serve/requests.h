#pragma once

// What each request of docs/serve.md does, and the objects that the server keeps for its client.

#include "api/error_tracker.h"
#include "commands/host.h"
#include "serve/live_networks.h"
#include "serve/server.h"

#include <variant>

namespace pinncheck::serve {

class Requests {
public:
  /// The connection must outlive it.
  Requests(Connection& connection, CommandLine run) : connection_(connection), run_(std::move(run)) {}

  /// It throws nothing: a failure is in the reply's status.
  Message answer(const Message& request);

private:
  struct KeptReference {
    std::shared_ptr<Reference> reference;
    std::string within;
    /// Of values at points, and whether the solution has been refined to that.
    double tolerance = 0;
    bool gives_values = false;
    std::vector<std::string> refinement_warnings = {};
  };
  struct KeptProblem {
    Problem problem;
    /// The files that it was read from, once the request has ended.
    std::vector<report::InputFile> inputs = {};
  };
  struct KeptResult {
    commands::FinishedCommand command;
    /// Whether drawing it asks the client for values.
    bool has_external_network = false;
  };
  using Object =
      std::variant<KeptProblem, KeptReference, ListedGraph, Network, api::ErrorTracker, KeptResult>;

  /// One request on its way.
  struct Exchange {
    const Message& request;
    commands::Host& host;
    Message reply = {};
  };
  using Handler = void (Requests::*)(Exchange&, commands::CommandOutput&);

  Outcome run(Exchange& exchange);
  [[nodiscard]] bool has_external_network(const Json& request) const;
  void keep_result(Exchange& exchange);

  /// The object whose handle stands under `key`. Throws an InputError if there is none of this kind.
  template <class Kind>
  Kind& object(const Json& request, const std::string& key);
  void keep(const Exchange& exchange, Object kept);

  void release(Exchange& exchange, commands::CommandOutput& output);
  void read_problem(Exchange& exchange, commands::CommandOutput& output);
  void make_reference(Exchange& exchange, commands::CommandOutput& output);
  void make_graph(Exchange& exchange, commands::CommandOutput& output);
  void make_network(Exchange& exchange, commands::CommandOutput& output);
  void make_monitor(Exchange& exchange, commands::CommandOutput& output);
  void verify(Exchange& exchange, commands::CommandOutput& output);
  void track(Exchange& exchange, commands::CommandOutput& output);
  void give_values(Exchange& exchange, commands::CommandOutput& output);
  void give_sample(Exchange& exchange, commands::CommandOutput& output);
  void give_fields(Exchange& exchange, commands::CommandOutput& output);
  void give_report(Exchange& exchange, commands::CommandOutput& output);
  void draw_result(Exchange& exchange, commands::CommandOutput& output);

  Connection& connection_;
  CommandLine run_;
  std::map<long long, Object> objects_;
};

} // namespace pinncheck::serve
