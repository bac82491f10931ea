// Proof. Write v in V as v_h + r, where v_h is linear on each simplex and has the mean of v on each face. It
// is a Crouzeix-Raviart function, with mean zero on each Dirichlet face. r has mean zero on all faces, so by
// the divergence theorem grad r has mean zero on K, and is orthogonal to every constant vector. Hence
//   int_K (A - g t I) grad v . grad v >= int_K (A_K - g t I) grad v_h . grad v_h + (k_K - g t) |grad r|_K^2,
// and the last term is at least P_K |r|_K^2, by the definition of kappa. At each point, as P + Q > 0,
//   P r^2 + Q (v_h + r)^2 >= P Q / (P + Q) v_h^2,
// which is the minimum over r. On a natural face, the mean of v^2 is at least (mean of v)^2. Adding up shows
// that a(v, v) - t ||v||^2 is at least the discrete form at v_h. That is not negative if v_h is orthogonal to
// j eigenvectors, which are j linear conditions on v.
// If b_F < 0, the variance of v on F must be bounded too. It is at most the mean of f = (v - m)^2 on F, where
// m is the mean of v on K. By the divergence theorem, that is the mean on K of f + (x - x_i) . grad f / d,
// with x_i the opposite vertex. As |v - m| <= h / pi |grad v| (Payne and Weinberger), it is at most
//   (1 / pi^2 + 2 / (pi d)) h^2 |grad v|^2 / volume(K).
// This term, times |b_F|, is taken off A_K.
//
// All this stays true if A_K, k_K, P_K, Q_K, b_F or P Q / (P + Q) is lowered, so each is rounded down.
// The matrix is assembled in intervals, and enclosure/definite.h proves it definite.
//
// With l_i the barycentric coordinates, the basis function of the face opposite vertex i is 1 - d l_i. Its
// gradient is -d grad l_i. The means on K are
//   mean(l_i) = 1 / (d + 1),      mean(l_i l_j) = (1 + [i = j]) / ((d + 1) (d + 2)).

#include "proof/inequalities/crouzeix_raviart.h"

#include "enclosure/coefficient_range.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

/// A_K, less the term for the faces with a negative b_F.
Table lower_diffusion(const FormSimplex& simplex, int dim) {
  Table diffusion = enclosure::matrix_below(simplex.diffusion, dim);
  if (enclosure::least_eigenvalue(diffusion) < simplex.least_diffusion / 2) {
    diffusion = Table(dim, dim);
    for (int i = 0; i < dim; ++i)
      diffusion[i][i] = simplex.least_diffusion;
  }
  const Interval variance = simplex.geometry.squared_diameter / simplex.geometry.volume *
                            (1.0 / square(pi_interval()) + 2.0 / (pi_interval() * Interval(dim)));
  for (const Interval& term : simplex.face_terms)
    for (int i = 0; i < dim && term.lower < 0; ++i)
      diffusion[i][i] = (diffusion[i][i] + term.lower * variance).lower;
  return diffusion;
}

} // namespace

CrouzeixRaviartTest::CrouzeixRaviartTest(const FormMesh& mesh, NormParts norm,
                                         enclosure::DefinitenessTest::Factors factors)
    : dim_(mesh.dim), norm_(norm), cells_(mesh.cells.size()) {
  parallel::for_each(count(cells_), [&](int cell) { cells_[cell] = assemble(mesh.cells[cell]); });
  std::vector<std::pair<int, int>> pattern;
  for (const SimplexData& cell : cells_)
    for_each_entry(cell, [&](int row, int column, int) {
      pattern.emplace_back(std::max(row, column), std::min(row, column));
    });
  definiteness_ = std::make_unique<enclosure::DefinitenessTest>(mesh.n_faces, pattern, factors);
}

std::optional<int> CrouzeixRaviartTest::count_below(double t) {
  // The entries of the mass matrix, over the volume: the means of (1 - d l_i) (1 - d l_j).
  const Interval d = dim_;
  const Interval off_diagonal = 1.0 - 2.0 * d / (d + 1.0) + d * d / ((d + 1.0) * (d + 2.0));
  const Interval diagonal = off_diagonal + d * d / ((d + 1.0) * (d + 2.0));
  const double g_t = norm_.gradient ? t : 0;
  const double z_t = norm_.value ? t : 0;
  std::vector<Interval> values;
  for (const SimplexData& cell : cells_) {
    const Interval p = ((cell.min_diffusion - Interval(g_t)).lower * Interval(cell.rest_eigenvalue)).lower;
    const Interval q = (cell.sigma - z_t * cell.weight).lower;
    if (!(p.lower > 0 && (p + q).lower > 0))
      return std::nullopt;
    const Interval mass = (q * p / (q + p)).lower * cell.volume;
    for_each_entry(cell, [&](int row, int column, int k) {
      values.push_back(cell.stiffness[k] - g_t * cell.laplacian[k] +
                       mass * (row == column ? diagonal : off_diagonal));
    });
  }
  return definiteness_->count_not_positive(values);
}

double CrouzeixRaviartTest::least_diffusion() const {
  return std::ranges::min_element(cells_, {}, &SimplexData::min_diffusion)->min_diffusion;
}

void CrouzeixRaviartTest::for_each_entry(const SimplexData& cell,
                                         const std::function<void(int, int, int)>& body) const {
  for (int i = 0; i <= dim_; ++i)
    for (int j = 0; j <= i; ++j)
      if (cell.dofs[i] && cell.dofs[j])
        body(cell.dofs[i].value(), cell.dofs[j].value(), i * (i + 1) / 2 + j);
}

CrouzeixRaviartTest::SimplexData CrouzeixRaviartTest::assemble(const FormSimplex& simplex) const {
  const Table diffusion = lower_diffusion(simplex, dim_);
  const enclosure::SimplexGeometry& geometry = simplex.geometry;
  const Interval kappa = interpolation_constants.at(dim_ - 1);
  SimplexData data{.dofs = simplex.faces,
                   .volume = geometry.volume,
                   .sigma = simplex.sigma,
                   .weight = simplex.weight,
                   .min_diffusion = enclosure::least_eigenvalue(diffusion),
                   .rest_eigenvalue = (1.0 / (square(kappa) * geometry.squared_diameter)).lower};
  const Interval weight = geometry.volume * static_cast<double>(dim_ * dim_);
  for (int i = 0; i <= dim_; ++i) {
    const problem::IntervalPoint flux = times(diffusion, geometry.gradients[i]);
    for (int j = 0; j <= i; ++j) {
      // The mean on a face is the value of its DoF.
      data.stiffness.push_back(weight * dot(flux, geometry.gradients[j]) +
                               (i == j ? simplex.face_terms[i].lower : 0));
      data.laplacian.push_back(weight * dot(geometry.gradients[i], geometry.gradients[j]));
    }
  }
  return data;
}

} // namespace pinncheck::proof
