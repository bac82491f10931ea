// libFuzzer's entry for the parsers that this project wrote. PINNCHECK_FUZZ names the one to feed.

#include "expression/calculus.h"
#include "expression/scope.h"
#include "io/meshes/readers.h"
#include "io/networks/onnx_reader.h"
#include "io/networks/perceptron.h"
#include "io/networks/state_dict.h"
#include "io/tables/csv.h"
#include "network/evaluator.h"
#include "support/errors.h"
#include "support/files.h"

#include <cstdint>

namespace {

using namespace pinncheck;

void run(const network::Graph& graph) {
  if (graph.inputs() < 10)
    network::evaluate_at(std::make_shared<const network::Graph>(graph), {{{}, {0}}},
                         Table(graph.inputs(), 3));
}

void expression_text(const std::string& text) {
  Scope scope({2, {{"u"}, {"v", true, 1, 2}}, {{"k", {"1 + x", ""}}}, {{"steel", 1}}, 2});
  for (const Expr entry : scope.expression({text, ""}).entries)
    spatial_derivative(entry, 0);
}

void pickle(const std::string& bytes) {
  run(io::to_perceptron(io::read_state_dict(io::read_pickle(bytes),
                                            [](const std::string&) { return std::string(64, '\x3c'); }),
                        "tanh")
          .graph);
}

void table(const std::string& text) {
  static TemporaryFolder folder;
  io::read_points(folder.store("table.csv", text), 2,
                  text.size() % 2 == 0 ? std::vector<std::string>{}
                                       : std::vector<std::string>{"v[0]", "v[1]", "u"});
}

/// The folder does not exist, so no input can name a file to read.
template <mesh::RawMesh (*Reader)(const std::string&, const std::string&)>
void mesh_file(const std::string& bytes) {
  mesh::connect(Reader(bytes, "none/mesh"), "", mesh::Origin::file);
}

const std::map<std::string, void (*)(const std::string&)> targets{
    {"expression", expression_text},
    {"pickle", pickle},
    {"table", table},
    {"onnx", [](const std::string& bytes) { run(io::read_onnx(bytes, "none/m.onnx")); }},
    {"safetensors",
     [](const std::string& bytes) { run(io::to_perceptron(io::read_safetensors(bytes), "silu").graph); }},
    {"vtk", mesh_file<io::read_vtk>},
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
  }
  return 0;
}
