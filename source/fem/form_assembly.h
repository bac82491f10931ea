#pragma once

// The loop of a finite element assembly: integrates a compiled form over each cell and face, at a given
// state.

#include "fem/assembler.h"
#include "fem/collocation_rows.h"
#include "fem/compiled_form.h"
#include <pinncheck/errors.h>

namespace pinncheck::fem {

/// An integrand is NaN or infinite at a point, which the message names.
class NotFinite : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// The fields at the points of `shapes`, which are those of one of a space's cells, with derivatives up to
/// the same order.
using State = std::function<Jets(int cell, const ShapeValues& shapes)>;

struct FormAssembly {
  const CompiledForm& form;
  State state;
  bool with_matrix = false;
  /// If set, a second vector is assembled: the Jacobian times the vector with these `Assembler::cell_values`.
  /// Unlike a product with the condensed matrix, it sees the entries at constrained DoFs. It needs
  /// `with_matrix`.
  std::optional<Table> direction = {};
  /// Set for a collocated problem. The tables must then reach the orders of its components.
  const CollocationRows* collocation = nullptr;
};

/// Shape tables on cells and faces. Second derivatives are dear, so each integrand gets them only if it has
/// one.
struct TablesByOrder {
  const ShapeTables& first_order;
  /// With all derivatives that the form has.
  const ShapeTables& highest_order;

  [[nodiscard]] const ShapeTables& of(const CompiledIntegrand& integrand) const {
    return integrand.order() <= 1 ? first_order : highest_order;
  }
};

/// Collective. The first vector is the residual. Throws NotFinite.
Assembled assemble_form(const mesh::CoarseMesh& coarse_mesh, const Assembler& assembler,
                        const TablesByOrder& tables, const FormAssembly& assembly);

} // namespace pinncheck::fem
