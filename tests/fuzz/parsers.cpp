// libFuzzer's entry for the parsers that this project wrote. PINNCHECK_FUZZ names the one to feed.

#include "expression/calculus.h"
#include "expression/scope.h"
#include "mesh_files/readers.h"
#include "network/evaluator.h"
#include "network_files/onnx_reader.h"
#include "network_files/perceptron.h"
#include "network_files/state_dict.h"
#include "support/csv.h"
#include "support/errors.h"
#include "support/files.h"

#include <cstdint>

namespace {

using namespace pinncheck;

void run(const Program& program) {
  if (program.inputs() < 10)
    evaluate_at(std::make_shared<const Program>(program), {{{}, {0}}}, Table(program.inputs(), 3));
}

void expression(const std::string& text) {
  Scope scope({2, {{"u"}, {"v", true, 1, 2}}, {{"k", {"1 + x", ""}}}, {{"steel", 1}}, 2});
  for (const Expr entry : scope.expression({text, ""}).entries)
    spatial_derivative(entry, 0);
}

void pickle(const std::string& bytes) {
  run(to_perceptron(
          read_state_dict(read_pickle(bytes), [](const std::string&) { return std::string(64, '\x3c'); }),
          "tanh")
          .program);
}

void table(const std::string& text) {
  static TemporaryFolder folder;
  read_points(folder.store("table.csv", text), 2,
              text.size() % 2 == 0 ? std::vector<std::string>{}
                                   : std::vector<std::string>{"v[0]", "v[1]", "u"});
}

/// The folder does not exist, so no input can name a file to read.
template <RawMesh (*Reader)(const std::string&, const std::string&)>
void mesh(const std::string& bytes) {
  connect(Reader(bytes, "none/mesh"), "", Origin::file);
}

const std::map<std::string, void (*)(const std::string&)> targets{
    {"expression", expression},
    {"pickle", pickle},
    {"table", table},
    {"onnx", [](const std::string& bytes) { run(read_onnx(bytes, "none/m.onnx")); }},
    {"safetensors",
     [](const std::string& bytes) { run(to_perceptron(read_safetensors(bytes), "silu").program); }},
    {"vtk", mesh<read_vtk>},
    {"inp", mesh<read_inp>},
    {"medit", mesh<read_medit>},
    {"unv", mesh<read_unv>},
    {"xdmf", mesh<read_xdmf>}};

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = targets.at(std::getenv("PINNCHECK_FUZZ"));
  try {
    target({data, data + size});
  } catch (const InputError&) {
  } catch (const GraphError&) {
  }
  return 0;
}
