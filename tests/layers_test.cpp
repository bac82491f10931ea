// Thin boundary layers in 2D, on cells that are stretched along them.

#include "forms/boundary_layers.h"
#include "shapes.h"

using namespace pinncheck;
using namespace pinncheck::testing;

BOOST_AUTO_TEST_SUITE(layers_test)

constexpr auto square = "rectangle([0, 0], [1, 1])";

forms::Formulation layered(const forms::Formulation& formulation) {
  const std::optional<forms::Formulation> result = forms::with_boundary_layers(formulation);
  BOOST_REQUIRE(result.has_value());
  return result.value_or(formulation);
}

/// The error of the network must be a layer exp(-s / width), at the depth s from a boundary of this length.
/// Curvature changes the norms by a fraction of about `width`.
void check_layer(const forms::Formulation& formulation, const std::string& network, double width,
                 double boundary_length) {
  const Verification verification = verification_of(layered(formulation), {network});
  check_error(error_in(verification, Norm::l2), std::sqrt(boundary_length * width / 2));
  check_error(error_in(verification, Norm::h1_semi), std::sqrt(boundary_length / (2 * width)));
  check_error(error_in(verification, Norm::c0), 1);
}

BOOST_AUTO_TEST_CASE(a_reaction_has_a_layer_along_a_side) {
  const std::string text = scalar_problem(
      "-1e-8*laplacian(u) + u = 1",
      {{"s.left", "u = 0"}, {"s.right", "u = 1"}, {"s.top", "u_y = 0"}, {"s.bottom", "u_y = 0"}});
  check_layer(on_shape(square, text), "1", 1e-4, 1);
}

BOOST_AUTO_TEST_CASE(a_flow_has_a_layer_at_its_outflow_also_between_periodic_sides) {
  const std::string text =
      "periodic = [['s.bottom', 's.top']]\n" +
      scalar_problem("-1e-4*laplacian(u) + u_x = 0", {{"s.left", "u = 0"}, {"s.right", "u = 1"}});
  check_layer(on_shape(square, text), "0", 1e-4, 1);
}

/// The equation has the solution exp((r^2 - 1) / (2 d)), with d = 1e-4.
BOOST_AUTO_TEST_CASE(a_layer_follows_a_circle) {
  const std::string text =
      scalar_problem("-1e-8*laplacian(u) + (2e-4 + x^2 + y^2)*u = 0", {{"all", "u = 1"}});
  const Verification verification = verification_of(layered(on_shape("disk([0, 0], 1)", text)), {"0"});
  check_error(error_in(verification, Norm::l2), std::sqrt(pi * 1e-4));
  check_error(error_in(verification, Norm::h1_semi), std::sqrt(pi * (1e4 - 1)));
}

BOOST_AUTO_TEST_CASE(the_cells_tile_the_domain_and_grow_as_the_logarithm) {
  std::vector<int> n_cells;
  for (const std::string diffusion : {"1e-6", "1e-12"}) {
    const forms::Formulation formulation =
        layered(on_shape("polygon([[0, 0], [2, 0], [2, 1], [1, 0.5], [0, 1.5]])",
                         scalar_problem("-" + diffusion + "*laplacian(u) + u = 1", {{"all", "u = 0"}})));
    const std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(formulation.coarse_mesh());
    BOOST_CHECK_CLOSE(integral_of(formulation, "1", {cells.begin(), cells.end()}), 1.75, 1e-9);
    n_cells.push_back(count(cells));
  }
  // The layer is a thousand times thinner. Corners make the count grow as the logarithm's square.
  BOOST_TEST(n_cells[1] < 6 * n_cells[0]);
}

BOOST_AUTO_TEST_CASE(diffusion_and_waves_get_no_layers) {
  for (const std::string equation : {"-laplacian(u) + 10*u = 1", "-1e-6*laplacian(u) - u = 1"})
    BOOST_TEST(!forms::with_boundary_layers(on_shape(square, scalar_problem(equation, {{"all", "u = 0"}}))));
}

BOOST_AUTO_TEST_SUITE_END()
