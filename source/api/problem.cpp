#include "api/call.h"
#include "api/inputs.h"
#include "expression/printer.h"
#include "forms/boundary_layers.h"
#include "io/meshes/mesh_file.h"
#include "io/problems/problem_reader.h"
#include "support/parallel.h"

#include <pinncheck/errors.h>

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

namespace pinncheck::api {

problem::ProblemFile with_options(problem::ProblemFile file, const ProblemOptions& options) {
  if (!options.mesh.empty())
    file.mesh = options.mesh;
  if (options.max_unknowns)
    file.discretization.max_unknowns = options.max_unknowns;
  if (!options.activation.empty())
    file.network.activation = SourceText{options.activation, "--activation"};
  for (const std::string& definition : options.definitions)
    problem::override_definition(file, definition);
  return file;
}

problem::ProblemFile read_problem_file(const ProblemOptions& options) {
  problem::ProblemFile file;
  parallel::together([&] { file = io::read_problem_file(options.file); });
  return with_options(file, options);
}

Problem load_problem(const problem::ProblemFile& file, std::shared_ptr<const mesh::Mesh> input_mesh) {
  const auto data = std::make_shared<Problem::Data>();
  parallel::together([&] {
    if (!input_mesh && !file.mesh.empty())
      input_mesh = std::make_shared<const mesh::Mesh>(io::read_mesh(file.mesh));
    data->formulation = input_mesh ? forms::formulate_on(file, *input_mesh) : forms::load_formulation(file);
    data->layered = forms::with_boundary_layers(data->formulation);
  });
  data->input_mesh = input_mesh;
  return Problem(data);
}

std::string activation_of(const problem::ProblemFile& file) {
  return file.network.activation ? file.network.activation->text : "";
}

} // namespace pinncheck::api

namespace pinncheck {

Problem Problem::read(const ProblemOptions& options) {
  return api::result_of_call({}, [&] {
    api::check_same_on_all_ranks(boost::hash_value(options.definitions), "definitions");
    return api::load_problem(api::read_problem_file(options));
  });
}

Problem Problem::parse(std::string_view toml, const std::filesystem::path& folder) {
  return api::result_of_call({}, [&] {
    api::check_same_on_all_ranks(boost::hash_value(toml), "problems");
    return api::load_problem(io::parse_problem_file(std::string(toml), folder / "<problem>"));
  });
}

Problem Problem::with(std::string_view name, double value) const {
  return api::result_of_call({}, [&] {
    const std::string definition = fmt::format("{}={}", name, value);
    api::check_same_on_all_ranks(boost::hash_value(definition), "definitions");
    if (!std::isfinite(value))
      throw InputError(
          fmt::format("Problem::with: {} is no value for '{}'. Give a finite number.", value, name));
    problem::ProblemFile file = data_->formulation.problem.file;
    problem::override_definition(file, definition, "Problem::with");
    return api::load_problem(file, data_->input_mesh);
  });
}

int Problem::dim() const {
  return data_->formulation.problem.variables().named_axes();
}

bool Problem::has_time() const {
  return data_->formulation.problem.variables().has_time;
}

std::vector<std::string> Problem::component_names() const {
  std::vector<std::string> names;
  for (int component = 0; component < data_->formulation.components(); ++component)
    names.push_back(component_name(component, data_->formulation.fields()));
  return names;
}

std::vector<std::string> Problem::warnings() const {
  return data_->formulation.warnings;
}

} // namespace pinncheck
