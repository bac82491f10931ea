#include "bench/benchmark.h"

#include "commands/command.h"
#include "io/problems/problem_reader.h"
#include "mesh/raw_mesh.h"
#include "reference/approximation.h"
#include "reference/exact.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <sys/resource.h>

namespace pinncheck {
namespace {

constexpr auto poisson_problem = R"toml(equations = { u = "-laplacian(u) = 3*pi^2*s" }
define = { s = "sin(pi*x)*sin(pi*y)*sin(pi*z)" }
boundary = [{ on = "all", conditions = ["u = 0"] }]
exact = { u = "s" })toml";

/// The manufactured solution w gives the displacement of one face, and the tractions on the others.
constexpr auto elasticity_problem = R"toml(fields = { v = "vector" }
equations = { v = "div(stress - given) = 0" }
boundary = [{ where = "x < 1e-9", conditions = ["v = w"] }, { where = "x > 1e-9", conditions = ["dot(stress - given, n) = 0"] }]
exact = { v = "w" }
[define]
w = "[sin(3*x*y), cos(2*z + x), exp(x*z)]"
stress = "2*sym(grad(v)) + div(v)*I"
given = "2*sym(grad(w)) + div(w)*I")toml";

constexpr auto advection_problem =
    R"toml(equations = { u = "-laplacian(u - s) + dot([20, 10*x, 0], grad(u - s)) = 0" }
define = { s = "sin(pi*x)*sin(pi*y)*sin(pi*z)" }
boundary = [{ on = "all", conditions = ["u = 0"] }]
exact = { u = "s" })toml";

/// w has no divergence, and q has the mean zero.
constexpr auto stokes_problem = R"toml(fields = { v = "vector", p = "scalar" }
equations = { v = "-laplacian(v - w) + grad(p - q) = 0", p = "div(v) = 0" }
define = { w = "[sin(3*y)*cos(2*z), sin(3*z)*cos(2*x), sin(3*x)*cos(2*y)]", q = "cos(pi*x)*exp(y*z)" }
boundary = [{ on = "all", conditions = ["v = w"] }]
exact = { v = "w", p = "q" })toml";

constexpr auto curl_problem = R"toml(fields = { E = "vector" }
equations = { E = "curl(curl(E - w)) + E - w = 0" }
define = { w = "[x*sin(3*y)*cos(2*z), sin(3*z)*cos(2*x), sin(3*x)*cos(2*y)]" }
boundary = [{ on = "all", conditions = ["cross(n, E - w) = 0"] }]
exact = { E = "w" })toml";

struct Equation {
  const char* problem = nullptr;
  int n_components = 1;
  int degree = 4;
};

Equation equation_of(BenchmarkEquation equation) {
  switch (equation) {
  case BenchmarkEquation::advection: return {.problem = advection_problem};
  case BenchmarkEquation::elasticity: return {.problem = elasticity_problem, .n_components = 3};
  case BenchmarkEquation::stokes: return {.problem = stokes_problem, .n_components = 4};
  case BenchmarkEquation::curl: return {.problem = curl_problem, .n_components = 3, .degree = 3};
  case BenchmarkEquation::poisson: break;
  }
  return {.problem = poisson_problem};
}

/// The unit cube, with `n_cells` hexahedra along each axis.
mesh::Mesh cube_mesh(int n_cells) {
  constexpr int gmsh_hexahedron = 5;
  // Nodes are numbered along x first. These are the steps in their numbers along y and z.
  const int row = n_cells + 1;
  const int layer = row * row;
  mesh::RawMesh raw;
  for (int node = 0; node < layer * row; ++node) {
    const std::array index{node % row, node / row % row, node / layer};
    raw.nodes[node] = {1.0 * index[0] / n_cells, 1.0 * index[1] / n_cells, 1.0 * index[2] / n_cells};
    // Each node is the lowest vertex of a cell, but for those on the upper faces.
    if (contains(index, n_cells))
      continue;
    mesh::Element cell{.type = gmsh_hexahedron};
    for (const int offset : {0, 1, row + 1, row, layer, layer + 1, layer + row + 1, layer + row})
      cell.nodes.push_back(node + offset);
    raw.elements.push_back(cell);
  }
  return mesh::connect(raw, "cube");
}

/// Collective. The largest error of any component, at eight Gauss points of each active cell.
double max_error(const forms::Formulation& formulation, const fem::PiecewisePolynomial& solution) {
  const fem::FieldFunction exact = reference::as_function(reference::exact_ansatz(formulation.problem));
  double largest = 0;
  for (int cell = 0; cell < count(solution.active_cells); ++cell) {
    const mesh::MappedPoints points =
        mesh::mapped_quadrature(formulation.coarse_mesh(), solution.active_cells[cell], gauss(2));
    const Table errors = exact(points, 0).table - solution.on(cell, points, 0).table;
    for (int c = 0; c < errors.rows(); ++c)
      for (int q = 0; q < errors.points(); ++q)
        largest = std::max(largest, std::abs(errors[c][q]));
  }
  return parallel::max(largest);
}

/// Collective. The most memory that any rank has held so far.
double peak_megabytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  const auto kilobytes = static_cast<double>(usage.ru_maxrss);
  return parallel::max(kilobytes) / 1024;
}

} // namespace

Outcome benchmark_solver(long long n_dofs, BenchmarkEquation equation) {
  return commands::run_command({}, [&](commands::CommandOutput& output) {
    const auto [text, n_components, degree] = equation_of(equation);
    // Every rank holds the whole coarse mesh, so that is kept small, and is halved once.
    const int nodes_per_coarse_edge = 2 * degree;

    const double n_nodes = static_cast<double>(n_dofs) / n_components;
    const int n_cells =
        std::max(1, static_cast<int>(std::lround(std::cbrt(n_nodes) / nodes_per_coarse_edge)));
    const problem::ProblemFile file = io::parse_problem_file(text, "benchmark");
    const forms::Formulation formulation = forms::formulate(problem::make_problem(file, cube_mesh(n_cells)));
    fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
    triangulation.refine_all();
    triangulation.rebalance();
    const fem::Solution solution = fem::solve_on(formulation, triangulation, degree);

    const report::Json figures{{"unknowns", solution.n_dofs},
                               {"iterations", solution.iterations},
                               {"error", max_error(formulation, solution.fields)},
                               {"megabytes", peak_megabytes()}};
    output.json.update(figures);
    report::Section table{"The solver (measured; the largest sampled error, and the most memory of a rank)",
                          {{"key", "value"}}};
    for (const auto& entry : figures.items())
      table.rows.push_back({entry.key(), entry.value().dump()});
    output.sections = {table};
  });
}

} // namespace pinncheck
