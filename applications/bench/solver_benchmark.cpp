#include "bench/benchmark.h"
#include "commands/command.h"
#include "io/problems/problem_reader.h"
#include "mesh/raw_mesh.h"
#include "reference/exact.h"
#include "reference/verification.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <fmt/format.h>
#include <sys/resource.h>

namespace pinncheck {
namespace {

constexpr auto poisson = R"toml(equations = { u = "-laplacian(u) = 3*pi^2*s" }
define = { s = "sin(pi*x)*sin(pi*y)*sin(pi*z)" }
boundary = [{ on = "all", conditions = ["u = 0"] }]
exact = { u = "s" })toml";

constexpr auto elasticity = R"toml(fields = { v = "vector" }
equations = { v = "div(stress - given) = 0" }
boundary = [{ where = "x < 1e-9", conditions = ["v = w"] }, { where = "x > 1e-9", conditions = ["dot(stress - given, n) = 0"] }]
exact = { v = "w" }
[define]
w = "[sin(3*x*y), cos(2*z + x), exp(x*z)]"
stress = "2*sym(grad(v)) + div(v)*I"
given = "2*sym(grad(w)) + div(w)*I")toml";

mesh::Mesh cube_of(int cells) {
  mesh::RawMesh raw;
  const int m = cells + 1;
  for (int node = 0; node < m * m * m; ++node) {
    const std::array index{node % m, node / m % m, node / m / m};
    raw.nodes[node] = {1.0 * index[0] / cells, 1.0 * index[1] / cells, 1.0 * index[2] / cells};
    if (contains(index, cells))
      continue;
    mesh::Element& cell = raw.elements.emplace_back(mesh::Element{5});
    for (const int offset : {0, 1, m + 1, m, m * m, m * m + 1, m * m + m + 1, m * m + m})
      cell.nodes.push_back(node + offset);
  }
  return mesh::connect(raw, "cube");
}

} // namespace

Outcome benchmark_solver(long long unknowns, bool is_elastic) {
  return commands::run_command({}, [&](commands::CommandOutput& output) {
    const int cells = std::max(1, static_cast<int>(std::lround(
                                      std::cbrt(static_cast<double>(unknowns) / (is_elastic ? 3 : 1)) / 8)));
    const forms::Formulation formulation = forms::formulate(problem::make_problem(
        io::parse_problem_file(is_elastic ? elasticity : poisson, "benchmark"), cube_of(cells)));
    fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
    triangulation.refine_all();
    triangulation.rebalance();
    const fem::Solution solution = fem::solve_on(formulation, triangulation, 4);
    const fem::FieldFunction exact = reference::as_function(reference::exact_ansatz(formulation.problem));
    double largest = 0;
    for (int leaf = 0; leaf < count(triangulation.active_cells()); ++leaf) {
      const mesh::MappedPoints at =
          mesh::mapped_quadrature(formulation.coarse_mesh(), triangulation.active_cells()[leaf], gauss(2));
      const Table miss = exact(at, 0).table - solution.fields.on(leaf, at, 0).table;
      largest = std::accumulate(miss[0], miss[miss.rows()], largest,
                                [](double most, double own) { return std::max(most, std::abs(own)); });
    }
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    output.json.update({{"unknowns", solution.n_dofs},
                        {"iterations", solution.iterations},
                        {"error", parallel::max(largest)},
                        {"megabytes", parallel::max(static_cast<double>(usage.ru_maxrss)) / 1024}});
    output.sections = {{"The solver (measured; the largest sampled error, and the most memory of a rank)",
                        {{"key", "value"}}}};
    for (const char* key : {"unknowns", "iterations", "error", "megabytes"})
      output.sections[0].rows.push_back({key, output.json[key].dump()});
  });
}

} // namespace pinncheck
