#pragma once

#include "measure/functionals.h"
#include "measure/regularity.h"

#include <set>

/// The seminorms that the reported norms are made of, as the H1 norm is of the L2 norms of a value and of a
/// gradient. This file says which there are, whether the solution has them, and what to integrate for them.
/// A *quantity* is an entry of `Problem::quantities`: a field, or a definition whose error is reported too.
namespace pinncheck::measure {

/// The L2 norm of a quantity, of its gradient, of its second partials (each mixed one once) or of its curl;
/// or the maximum of its Euclidean length. The last is for a functional: the magnitudes of its integrals over
/// single cells, added up.
enum class SeminormKind { value, gradient, hessian, curl, largest, integral };

/// One seminorm of one quantity; or the one, on a functional's support, that bounds how that functional
/// changes.
struct Seminorm {
  /// An index into `Problem::quantities`. It is negative for a functional, and beyond them for a norm's part.
  int quantity = 0;
  SeminormKind kind = SeminormKind::value;
  /// Its first row in `Seminorms::rows`, and the number of its rows.
  int first = 0;
  int size = 0;
  /// How many derivatives it needs beyond those that every weak solution has. For a field in H1 that is -1
  /// for the value, 0 for the gradient and 1 for the Hessian. A maximum counts as one derivative more than
  /// the L2 norm. If it is positive, a corner singularity or a jump in the data can make the seminorm
  /// infinite.
  int excess = 0;
  /// The highest order of the fields' derivatives in it.
  int order = 0;
  /// The same once eliminated components have become their formulas: what the reference must differentiate.
  int solved_order = 0;
  /// If set: why the solution has no such seminorm, as a clause for a message.
  std::optional<std::string> absence = {};
  /// An index into `Problem::functionals`. Such a seminorm has no rows.
  std::optional<int> functional = {};
  /// An index into `Problem::own_norms`, of which this is the part over the domain, or that over the
  /// boundary.
  std::optional<int> own_norm = {};
  bool is_on_boundary = false;

  /// That of the derivatives themselves, without what a maximum or a trace adds.
  [[nodiscard]] int excess_of_derivatives() const {
    return kind == SeminormKind::largest || is_on_boundary ? excess - 1 : excess;
  }
};

/// With time, a multiplier and the unknown of an ODE have none.
bool has_gradient_norm(const forms::Formulation& formulation, const Field& unknown);

/// Which seminorms to measure. Each quantity that is measured at all gets its L2 norm.
struct SeminormSelection {
  std::set<SeminormKind> kinds = {SeminormKind::largest, SeminormKind::gradient, SeminormKind::hessian,
                                  SeminormKind::curl};
  /// False for the fields alone.
  bool has_all_quantities = true;
  bool has_functionals = false;
  /// With time, their parts on the boundary are left out.
  bool has_own_norms = false;
};

/// Where rows are evaluated. In cells, those of the seminorms on the boundary are zero.
enum class RowsFor { cells, boundary_faces };

/// The seminorms that are measured of a problem's solution and of a network's error. The formulation and the
/// regularity must outlive it.
class Seminorms {
public:
  /// As far as they are selected, every quantity gets its maximum, a field its gradient and without time its
  /// Hessian, and a curl-curl vector its curl. Only points at which `window` is not zero count.
  Seminorms(const forms::Formulation& formulation, const Regularity& regularity, Expr window = 1.0,
            const SeminormSelection& selection = {});

  [[nodiscard]] const Seminorm& operator[](int index) const { return seminorms_[index]; }
  [[nodiscard]] int size() const { return static_cast<int>(seminorms_.size()); }
  /// Its index, if it is measured.
  [[nodiscard]] std::optional<int> find(int quantity, SeminormKind kind) const;
  /// The same for one that must be measured.
  [[nodiscard]] int index_of(int quantity, SeminormKind kind) const;

  /// The indices of those of the functionals, in their order. It is empty unless they were selected.
  [[nodiscard]] const std::vector<int>& of_functionals() const { return of_functionals_; }

  [[nodiscard]] bool has_own_norms() const { return has_own_norms_; }
  /// The indices of those that make up one of them.
  [[nodiscard]] std::vector<int> parts_of_own_norm(int norm) const;
  [[nodiscard]] bool has_parts_on_boundary() const;
  /// The faces of an active cell that any seminorm on the boundary is taken on.
  [[nodiscard]] std::vector<mesh::Subface> measured_faces(const mesh::Subcell& cell) const;

  /// For messages, as "the gradient of u".
  [[nodiscard]] std::string name(int index) const;

  /// For each seminorm in turn, the expressions whose squares add up to its integrand. They are in terms of
  /// the fields, but for the quantities that `ansatz` gives directly.
  [[nodiscard]] Exprs rows(const problem::Ansatz& ansatz = {}, RowsFor where = RowsFor::cells) const;
  /// From the values of `rows` at some points, one row for each seminorm: the square to integrate or to
  /// maximise. It is zero outside the window, and that of a seminorm on the boundary is zero off its faces.
  [[nodiscard]] Table squares(const Table& values, const mesh::MappedPoints& points) const;
  /// Whether any of the points lies in the window. Points without a time may, if that depends on it.
  [[nodiscard]] bool sees(const mesh::MappedPoints& points) const;

  /// No mesh converges uniformly at a jump of the Dirichlet values or slopes. In 2D, maxima leave out the
  /// disk of this radius about each.
  [[nodiscard]] double hole_radius() const { return hole_radius_; }
  /// Their centres, and whether one of them holds a point.
  [[nodiscard]] const std::vector<Point>& holes() const { return holes_; }
  [[nodiscard]] bool is_in_hole(const Point& x) const;

private:
  void add(int quantity, SeminormKind kind);
  void add_functional(int functional);
  void add_own_norm(int norm);
  [[nodiscard]] Exprs rows_of_own_norm(const Seminorm& seminorm) const;
  [[nodiscard]] bool is_taken_on(const Seminorm& seminorm, const mesh::CellOrFace& where) const;
  void add(Seminorm seminorm, const Exprs& rows);
  [[nodiscard]] std::optional<std::string> why_absent(const Seminorm& seminorm) const;
  [[nodiscard]] std::optional<std::string> why_lost_to_a_point_load(const Seminorm& seminorm) const;
  /// The first of the points, or of the discontinuities, that lies where a seminorm is taken.
  [[nodiscard]] std::optional<Point> first_seen(const Seminorm& seminorm,
                                                const std::vector<Point>& points) const;
  [[nodiscard]] std::optional<Point> first_seen(const Seminorm& seminorm,
                                                const std::vector<problem::Discontinuity>& jumps) const;

  const forms::Formulation& formulation_;
  const Regularity& regularity_;
  Tape window_;
  double hole_radius_;
  std::vector<Point> holes_;
  std::vector<Seminorm> seminorms_;
  std::vector<int> of_functionals_;
  bool has_own_norms_;
};

} // namespace pinncheck::measure
