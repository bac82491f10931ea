// libFuzzer's entry for the readers that this project wrote. PINNCHECK_FUZZ names the one to feed.
// A reader may refuse its input; any other exception, a failed assertion or a sanitizer's finding is a fault.

#include "expression/calculus.h"
#include "expression/scope.h"
#include "io/meshes/readers.h"
#include "io/networks/network_file.h"
#include "io/networks/perceptron.h"
#include "io/networks/state_dict.h"
#include "io/problems/geometry_reader.h"
#include "io/problems/problem_reader.h"
#include "io/tables/csv.h"
#include "network/evaluator.h"
#include "support/files.h"
#include <pinncheck/errors.h>

#include <cstdint>
#include <fstream>

namespace {

using namespace pinncheck;

/// One input, as a file. A temporary folder holds signals back, so a lasting one would keep the fuzzer from
/// being stopped. Its `store` would wait for the disk.
struct StoredInput {
  StoredInput(const std::string& name, const std::string& bytes) : path(folder.path() / name) {
    std::ofstream(path, std::ios::binary) << bytes;
  }

  TemporaryFolder folder;
  std::filesystem::path path;
};

/// Evaluates the values and one derivative at a few points, unless that would take long.
void evaluate_briefly(const network::Graph& graph) {
  constexpr int max_inputs = 10;
  constexpr int n_points = 3;
  if (graph.inputs() < max_inputs)
    network::evaluate_at(std::make_shared<const network::Graph>(graph), {{{}, {0}}},
                         Table(graph.inputs(), n_points));
}

void expression_text(const std::string& text) {
  Scope scope({.variables = {.space = 2},
               .fields = {{"u"}, {"v", true, 1, 2}},
               .definitions = {{"k", {"1 + x", ""}}},
               .regions = {{"steel", 1}},
               .values = {{"out", vector_of({Expr(Symbol{Symbol::Kind::output, 0}),
                                             Expr(Symbol{Symbol::Kind::output, 1})})}}});
  for (const Expr& entry : scope.expression({text, ""}).entries)
    spatial_derivative(entry, 0);
}

void problem_text(const std::string& text) {
  const problem::ProblemFile file = io::read_problem_file(StoredInput("problem.toml", text).path);
  if (!file.geometry.empty())
    io::read_geometry(file);
}

/// The length of the text chooses between a table of points and one of predictions.
void table_text(const std::string& text) {
  std::vector<std::string> components;
  if (text.size() % 2 == 1)
    components = {"v[0]", "v[1]", "u"};
  io::read_points(StoredInput("table.csv", text).path, 2, components);
}

/// The format is told from the content, so the seeds choose among ONNX, safetensors, Flax and zip archives.
void network_file(const std::string& bytes) {
  evaluate_briefly(*io::read_network(StoredInput("network", bytes).path, "silu").graph);
}

// The checksums of a zip archive stop nearly every change to an entry. So the entries are fuzzed apart.

void pickle_entry(const std::string& bytes) {
  const auto any_storage = [](const std::string&) { return std::string(64, '\x3c'); };
  evaluate_briefly(io::to_perceptron(io::read_state_dict(io::read_pickle(bytes), any_storage), "tanh").graph);
}

void npy_entry(const std::string& bytes) {
  io::read_npy("weights.npy", bytes);
}

/// The folder does not exist, so no input can name a file to read.
template <mesh::RawMesh (*Reader)(const std::string&, const std::string&)>
void mesh_file(const std::string& bytes) {
  mesh::connect(Reader(bytes, "none/mesh"), "", mesh::Origin::file);
}

const std::map<std::string, void (*)(const std::string&)> targets{{"expression", expression_text},
                                                                  {"problem", problem_text},
                                                                  {"table", table_text},
                                                                  {"onnx", network_file},
                                                                  {"safetensors", network_file},
                                                                  {"flax", network_file},
                                                                  {"zip", network_file},
                                                                  {"pickle", pickle_entry},
                                                                  {"npy", npy_entry},
                                                                  {"vtk", mesh_file<io::read_vtk>},
                                                                  {"vtu", mesh_file<io::read_vtu>},
                                                                  {"inp", mesh_file<io::read_inp>},
                                                                  {"medit", mesh_file<io::read_medit>},
                                                                  {"unv", mesh_file<io::read_unv>},
                                                                  {"xdmf", mesh_file<io::read_xdmf>}};

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = targets.at(std::getenv("PINNCHECK_FUZZ"));
  try {
    target({data, data + size});
  } catch (const InputError&) {
  } catch (const io::GraphError&) {
  } catch (const ComputationError& error) {
    // An input that looks like HDF5 goes to that library, in a program which this build lacks.
    if (std::string_view(error.what()).find("pinncheck-worker is missing") == std::string_view::npos)
      throw;
  }
  return 0;
}
