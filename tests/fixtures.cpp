#include "fixtures.h"

#include "io/meshes/mesh_file.h"
#include "mesh/raw_mesh.h"
#include "network/builder.h"

namespace pinncheck::testing {
namespace {

/// The cells of one square or cube of the grid, whose corner k is `c[k]`. `parity` varies their orientation.
/// The numbers are Gmsh's element types.
void add_cells(Cells cells, const std::array<long long, 8>& c, int parity, int region, mesh::RawMesh& raw) {
  const auto add = [&](int type, const std::vector<int>& corners) {
    raw.elements.push_back({type, {}, {region}, count(raw.elements) + 1});
    for (const int corner : corners)
      raw.elements.back().nodes.push_back(c[corner]);
  };
  if (cells == Cells::lines) {
    add(1, {parity, 1 - parity});
  } else if (cells == Cells::quadrilaterals || (cells == Cells::mixed && parity == 0)) {
    add(3, parity == 0 ? std::vector{0, 1, 3, 2} : std::vector{3, 1, 0, 2});
  } else if (cells == Cells::hexahedra) {
    add(5, parity == 0 ? std::vector{0, 1, 3, 2, 4, 5, 7, 6} : std::vector{5, 7, 3, 1, 4, 6, 2, 0});
  } else if (cells == Cells::tetrahedra) {
    std::array<int, 3> steps{1, 2, 4};
    do
      add(4, {0, steps[0], steps[0] + steps[1], 7});
    while (std::next_permutation(steps.begin(), steps.end()));
  } else {
    add(2, {0, 1, 3});
    add(2, {0, 2, 3});
  }
}

void name_boundary_parts(mesh::Mesh& mesh) {
  const std::array<std::string, 6> names{"left", "right", "bottom", "top", "back", "front"};
  for (const mesh::LocalFace wall : mesh::local_faces(mesh.dim)) {
    mesh.parts[wall.number + 1] = names[wall.number];
    for (mesh::Face& face : mesh.faces)
      if (std::ranges::all_of(face.nodes,
                              [&](int node) { return mesh.nodes[node][wall.axis()] == wall.coordinate(); }))
        face.groups.push_back(wall.number + 1);
  }
}

} // namespace

int dimension_of(Cells cells) {
  if (cells == Cells::lines)
    return 1;
  return cells == Cells::tetrahedra || cells == Cells::hexahedra ? 3 : 2;
}

mesh::Mesh box_mesh(Cells cells, int n, double wobble) {
  const int dim = dimension_of(cells);
  mesh::RawMesh raw;
  raw.group_names = {{{dim, 1}, "soft"}, {{dim, 2}, "hard"}};
  const int m = n + 1;
  for (int node = 0; node < std::pow(m, dim); ++node) {
    const std::array<int, 3> index{node % m, node / m % m, node / m / m};
    const bool is_inner =
        std::all_of(index.begin(), index.begin() + dim, [&](int i) { return i > 0 && i < n; });
    for (int axis = 0; axis < dim; ++axis)
      raw.nodes[node][axis] =
          (index[axis] +
           (is_inner && (axis > 0 || 2 * index[0] != n) ? wobble * std::sin(7 * node + axis) : 0)) /
          n;
    std::array<long long, 8> corners{};
    for (int k = 0; k < 8; ++k)
      corners[k] = node + k % 2 + k / 2 % 2 * m + k / 4 * m * m;
    if (!contains(index, n))
      add_cells(cells, corners, (index[0] + index[1] + index[2]) % 2, 2 * index[0] < n ? 1 : 2, raw);
  }
  mesh::Mesh mesh = mesh::connect(raw, "box");
  name_boundary_parts(mesh);
  return mesh;
}

mesh::Mesh stored_mesh(const std::string& name) {
  return io::read_mesh(PROJECT_FOLDER "/meshes/" + name + ".msh");
}

std::string boundaries(const std::vector<std::pair<std::string, std::string>>& conditions) {
  std::string text;
  for (const auto& [part, condition] : conditions)
    text += fmt::format("[[boundary]]\non = '{}'\nconditions = ['{}']\n", part, condition);
  return text;
}

std::string scalar_problem(const std::string& equation,
                           const std::vector<std::pair<std::string, std::string>>& conditions,
                           const std::string& definitions) {
  return fmt::format("equations = {{ u = '{}' }}\n[define]\n{}\n{}", equation, definitions,
                     boundaries(conditions));
}

forms::Formulation problem_of(const std::string& text, mesh::Mesh mesh) {
  return forms::formulate(problem::make_problem(io::parse_problem_file(text, "test.toml"), std::move(mesh)));
}

problem::Ansatz formulas(const forms::Formulation& formulation, const std::vector<std::string>& texts) {
  Scope scope(formulation.problem.vocabulary);
  problem::Ansatz ansatz{
      .dim = formulation.dim(), .name = "formula", .has_time = formulation.problem.variables().has_time};
  for (const std::string& text : texts)
    append(ansatz.components, scope.expression({text, "test"}).entries);
  return ansatz;
}

network::Network random_network(const std::vector<int>& widths, const std::string& activation, unsigned seed,
                                double scale) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  network::GraphBuilder builder(widths[0]);
  network::Operands x = builder.input();
  for (int layer = 1; layer < count(widths); ++layer) {
    std::vector<double> weights(x.size() * widths[layer]);
    network::Operands bias(widths[layer]);
    for (double& weight : weights)
      weight = scale * uniform(random) * std::sqrt(3.0 / count(x));
    for (network::Operand& operand : bias)
      operand.constant = uniform(random);
    x = builder.add(builder.dense(x, weights), bias);
    x = layer + 1 < count(widths) ? builder.activate(activation, x) : x;
  }
  return {"random", std::make_shared<const network::Graph>(builder.finish(x))};
}

Verification verification_of_ansatz(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                    Expr window) {
  Verification verification = reference::compare_with_solution(formulation, ansatz, window).verification;
  if (verification.failure)
    throw ComputationError(*verification.failure);
  return verification;
}

Verification verification_of(const forms::Formulation& formulation, const std::vector<std::string>& texts) {
  return verification_of_ansatz(formulation, formulas(formulation, texts));
}

Expected<NormError> error_in(const Verification& verification, Norm norm, int quantity) {
  return verification.errors.at(quantity).norms.at(norm);
}

double l2_distance(const forms::Formulation& formulation, const fem::PiecewisePolynomial& solution,
                   const problem::Ansatz& exact, int field) {
  const Field& measured = formulation.fields()[field];
  const problem::Formula formula(exact, formulation.problem.quantities[field].entries);
  double sum = 0;
  for (int cell = 0; cell < count(solution.active_cells); ++cell) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(
        formulation.coarse_mesh(), solution.active_cells[cell], gauss(solution.pieces[cell].degree + 3));
    const Table wanted = formula(at);
    const Jets found = solution.on(cell, at, 0);
    for (int c = 0; c < measured.size; ++c)
      for (int q = 0; q < at.size(); ++q)
        sum += at.JxW[q] * std::pow(wanted[c][q] - found.row(measured.first + c)[q], 2);
  }
  return std::sqrt(sum);
}

double convergence_rate(const forms::Formulation& formulation, const std::vector<std::string>& exact,
                        int degree, int field) {
  BOOST_REQUIRE_MESSAGE(!formulation.obstacle, formulation.obstacle.value_or(forms::Obstacle()).reason);
  fem::Triangulation triangulation(formulation.coarse_mesh(), formulation.form.blocks);
  const auto error = [&] {
    return l2_distance(formulation, fem::solve_on(formulation, triangulation, degree).fields,
                       formulas(formulation, exact), field);
  };
  const double coarse = error();
  triangulation.refine_all();
  return std::log2(coarse / error());
}

bool mentions(const std::vector<std::string>& texts, const std::string& words) {
  return joined(texts).find(words) != std::string::npos;
}

void check_mentions(const std::string& text, const std::vector<std::string>& words) {
  for (const std::string& word : words)
    BOOST_CHECK_MESSAGE(mentions({text}, word), "'" << word << "' is missing from: " << text);
}

void check_error(const Expected<NormError>& error, double exact, double relative_uncertainty) {
  // The closed forms are typed with ten digits or more.
  constexpr double typed_digits = 1e-9;
  BOOST_REQUIRE_MESSAGE(error, "the error should be " << exact << ", but " << error.reason());
  BOOST_CHECK_MESSAGE(std::abs(error->value - exact) <= error->uncertainty + typed_digits * exact &&
                          error->uncertainty <= relative_uncertainty * exact,
                      "the error is " << error->value << " +- " << error->uncertainty << ", and should be "
                                      << exact);
}

} // namespace pinncheck::testing
