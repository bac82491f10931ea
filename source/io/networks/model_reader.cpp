#include "io/networks/model_reader.h"

#include "io/networks/network_file.h"
#include "network/architecture.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// Each with the path of its file. The one that the command was given comes first, unless a part lies in it.
std::vector<problem::NetworkPart> parts_to_read(const std::filesystem::path& path,
                                                const problem::ProblemFile& file) {
  std::vector<problem::NetworkPart> parts = file.network.parts;
  if (parts.empty() && path.empty())
    throw InputError(fmt::format("there is no network. Give its file after {}.", file.path.string()));
  std::error_code ignored;
  const bool is_folder = !parts.empty() && std::filesystem::is_directory(path, ignored);
  const bool is_file = !is_folder && !path.empty();
  bool is_shared = false;
  for (problem::NetworkPart& part : parts) {
    if (part.file.empty() && !is_file)
      throw InputError(
          fmt::format("{}: the part '{}' has no file. Give the file that holds it as the network.",
                      part.place, part.name));
    is_shared = is_shared || part.file.empty();
    part.file = part.file.empty() ? path : (is_folder ? path : file.path.parent_path()) / part.file;
  }
  if (is_file && !is_shared)
    parts.insert(parts.begin(), {.name = "out", .place = path.string(), .file = path});
  return parts;
}

/// Several files may each have their own copy of a learned number, but then it is not clear which is meant.
void add_scalars(const network::Network& part, network::Network& whole) {
  for (const auto& [name, value] : part.scalars) {
    if (!std::isfinite(value))
      throw InputError(
          fmt::format("{}: '{}' is NaN or infinite. The training has diverged.", part.source, name));
    if (whole.scalars.try_emplace(name, value).first->second != value)
      throw InputError(fmt::format("{}: '{}' is {:g} here, and {:g} in another part. Keep it in one file.",
                                   part.source, name, value, whole.scalars.at(name)));
  }
}

} // namespace

network::Network read_model(const std::filesystem::path& path, const std::string& activation,
                            const problem::ProblemFile& file, std::vector<std::string>& warnings) {
  const std::vector<problem::NetworkPart> parts = parts_to_read(path, file);
  const std::string usual_activation =
      activation.empty() ? file.network.activation.value_or(SourceText()).text : activation;
  network::Network whole;
  std::vector<network::Graph> graphs;
  std::vector<std::string> sources;
  for (const problem::NetworkPart& part : parts) {
    WeightSelection selection{.prefix = part.prefix};
    for (const problem::NetworkPart& other : parts)
      if (other.file == part.file && !other.prefix.empty())
        selection.other_prefixes.push_back(other.prefix);
    for (const problem::NamedText& scalar : file.network.scalars)
      selection.scalars.push_back(scalar.source.text);
    const network::Network network =
        read_network(part.file, part.activation ? part.activation->text : usual_activation, selection);
    if (!network.inferred.empty())
      warnings.push_back(
          fmt::format("{} holds weights alone. They are read as a plain multilayer perceptron: {}.",
                      network.source, network.inferred));
    else if (!activation.empty())
      warnings.push_back(network.source + " holds its own activations, so --activation changes nothing.");
    add_scalars(network, whole);
    graphs.push_back(*network.graph);
    if (!contains(sources, network.source))
      sources.push_back(network.source);
    if (!file.network.parts.empty())
      whole.parts.push_back({part.name, network.source, network.graph->inputs(), network.graph->outputs(),
                             network::describe_architecture(*network.graph)});
  }
  whole.source = joined(sources, " + ");
  whole.graph = std::make_shared<const network::Graph>(graphs.size() == 1 ? std::move(graphs[0])
                                                                          : network::side_by_side(graphs));
  check_has_scalars(whole, file);
  return whole;
}

void check_has_scalars(const network::Network& network, const problem::ProblemFile& file) {
  for (const problem::NamedText& scalar : file.network.scalars)
    if (!network.scalars.contains(scalar.source.text) && !file.overridden.contains(scalar.name))
      fail_in(
          scalar.source,
          fmt::format("{} holds no number of this name. Such numbers are read from files of weights, such "
                      "as a state dict. Mend the name, or pass --set {}=VALUE.",
                      network.source, scalar.name));
}

} // namespace pinncheck::io
