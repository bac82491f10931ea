#include "commands/runs.h"

#include "report/runs_table.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::commands {
namespace {

/// A note, and the runs that have it.
struct SharedNote {
  /// If it starts with the name of its run's network: the rest. So the same note on several is known as one.
  std::string text;
  bool names_network = false;
  std::vector<int> runs = {};
};

std::string network_of(const LabelledRun& run) {
  return run.output.json.value("network", "");
}

std::vector<SharedNote> shared_notes(const std::vector<LabelledRun>& runs, const std::vector<int>& order,
                                     const std::optional<std::string>& shown_error) {
  std::vector<SharedNote> notes;
  for (const int k : order) {
    const std::string network = network_of(runs[k]);
    std::vector<std::string> texts = runs[k].output.warnings;
    if (const std::optional<std::string>& error = runs[k].output.error;
        error && shown_error != runs[k].label + ": " + *error)
      texts.push_back(*error);
    for (const std::string& text : texts) {
      const bool names_network = text.starts_with(network + " ") || text.starts_with(network + ":");
      const SharedNote note{text.substr(names_network ? network.size() : 0), names_network};
      const auto known = std::ranges::find_if(notes, [&](const SharedNote& other) {
        return other.text == note.text && other.names_network == note.names_network;
      });
      std::vector<int>& sharing = (known == notes.end() ? notes.emplace_back(note) : *known).runs;
      if (!contains(sharing, k))
        sharing.push_back(k);
    }
  }
  return notes;
}

std::string labels_of(const std::vector<LabelledRun>& runs, const std::vector<int>& indices) {
  // The JSON of each run has all its notes.
  constexpr int max_labels = 3;
  std::vector<std::string> labels;
  for (int k = 0; k < std::min(count(indices), max_labels); ++k)
    labels.push_back(runs[indices[k]].label);
  if (count(indices) > max_labels)
    labels.push_back("and " + counted(count(indices) - max_labels, "more run"));
  return joined(labels, "; ");
}

std::string text_of(const SharedNote& note, const std::vector<LabelledRun>& runs) {
  const std::string prefix = note.runs.size() == runs.size() ? "" : labels_of(runs, note.runs) + ": ";
  if (!note.names_network)
    return prefix + note.text;
  const std::string network = network_of(runs[note.runs[0]]);
  if (std::ranges::any_of(note.runs, [&](int k) { return network_of(runs[k]) != network; }))
    return prefix + "Each network" + note.text;
  const bool holds_for_network = std::ranges::count(runs, network, network_of) == count(note.runs);
  return (holds_for_network ? "" : prefix) + network + note.text;
}

} // namespace

void add_runs(const std::vector<LabelledRun>& runs, std::vector<int> order, CommandOutput& all) {
  if (order.empty()) {
    order.resize(runs.size());
    std::iota(order.begin(), order.end(), 0);
  }
  for (const auto& [label, run] : runs) {
    all.json["runs"].push_back(complete_json(run));
    all.json["runs"].back()["status"] = static_cast<int>(run.status);
    // A requirement that fails settles the matter, whatever else is open.
    if (run.status != Status::done && all.status != Status::requirement_failed) {
      all.status = run.status;
      all.error = run.error ? std::optional(fmt::format("{}: {}", label, *run.error)) : std::nullopt;
    }
  }
  for (const SharedNote& note : shared_notes(runs, order, all.error))
    all.warnings.push_back(text_of(note, runs));
  std::vector<int> failed = order;
  std::erase_if(failed, [&](int k) { return runs[k].output.status != Status::requirement_failed; });
  if (!failed.empty())
    all.warnings.push_back(labels_of(runs, failed) + ": a requirement fails.");
  all.files.emplace_back("runs.csv", report::runs_csv(all.json["runs"], order));
}

} // namespace pinncheck::commands
