#include "analysis/exact.h"
#include "analysis/verification.h"
#include "commands/command.h"
#include "mesh/raw_mesh.h"
#include "studies/benchmark.h"
#include "support/parallel.h"
#include "support/text.h"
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

Mesh cube_of(int cells) {
  RawMesh raw;
  const int m = cells + 1;
  for (int node = 0; node < m * m * m; ++node) {
    const std::array index{node % m, node / m % m, node / m / m};
    raw.nodes[node] = {1.0 * index[0] / cells, 1.0 * index[1] / cells, 1.0 * index[2] / cells};
    if (contains(index, cells))
      continue;
    Element& cell = raw.elements.emplace_back(Element{5});
    for (const int offset : {0, 1, m + 1, m, m * m, m * m + 1, m * m + m + 1, m * m + m})
      cell.nodes.push_back(node + offset);
  }
  return connect(raw, "cube");
}

} // namespace

Outcome benchmark_solver(long long unknowns, bool is_elastic) {
  return run_command({}, [&](Findings& findings) {
    const int cells = std::max(1, static_cast<int>(std::lround(
                                      std::cbrt(static_cast<double>(unknowns) / (is_elastic ? 3 : 1)) / 8)));
    const Problem problem =
        make_problem(parse_problem_file(is_elastic ? elasticity : poisson, "benchmark"), cube_of(cells));
    Forest forest(problem.domain, problem.form.blocks);
    forest.refine_all();
    forest.rebalance();
    const Solution solution = solve_on(problem, forest, 4);
    const FieldFunction exact = as_function(exact_ansatz(problem));
    double largest = 0;
    for (int leaf = 0; leaf < count(forest.leaves()); ++leaf) {
      const Sample at = sample(problem.domain, forest.leaves()[leaf], gauss(2));
      const Table miss = exact(at, 0).table - solution.fields.on(leaf, at, 0).table;
      largest = std::accumulate(miss[0], miss[miss.rows()], largest,
                                [](double most, double own) { return std::max(most, std::abs(own)); });
    }
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    findings.json.update({{"unknowns", solution.unknowns},
                          {"iterations", solution.iterations},
                          {"error", parallel::max(largest)},
                          {"megabytes", parallel::max(static_cast<double>(usage.ru_maxrss)) / 1024}});
    findings.sections = {{"The solver (measured; the largest sampled error, and the most memory of a rank)",
                          {{"key", "value"}}}};
    for (const char* key : {"unknowns", "iterations", "error", "megabytes"})
      findings.sections[0].rows.push_back({key, findings.json[key].dump()});
  });
}

} // namespace pinncheck
