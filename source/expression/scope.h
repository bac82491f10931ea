#pragma once

#include "expression/parser.h"
#include "expression/tensor.h"
#include "numerics/interval.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

/// The meaning of names in the expression language: variables, fields, definitions and regions.
namespace pinncheck::inline expression {

/// An unknown of the problem. The components of all fields are numbered consecutively: with a vector field v
/// and then a scalar p in 2D, v has the components 0 and 1, and p is component 2.
struct Field {
  std::string name;
  /// In 1D a vector field has one component, as a scalar has, but is still written v[0].
  bool is_vector = false;
  /// The number of its first component.
  int first = 0;
  /// How many components it has.
  int size = 1;
  /// A complex scalar has two components, the real part first.
  bool is_complex = false;

  /// Its shape as a Tensor.
  [[nodiscard]] std::vector<int> shape() const {
    return is_vector || is_complex ? std::vector{size} : std::vector<int>{};
  }
  [[nodiscard]] bool has_component(int component) const {
    return component >= first && component < first + size;
  }
};

/// The one of `fields` that has this component.
const Field& field_of(int component, const std::vector<Field>& fields);

/// A region that the problem defines by a formula, such as `x < 0.5`, and not the mesh by a group of cells.
/// It is made where the formula is constant on every cell.
struct Material {
  /// The id of the region. No region of the input mesh has it.
  int region = 0;
  /// The formula: 1 in the region and 0 outside. Messages show it in place of the id.
  Expr test;
};

/// What the names in one problem's expressions mean.
struct Vocabulary {
  /// `t` is a name, and a subscript as in u_t, only if these have time.
  Variables variables = {};
  std::vector<Field> fields = {};
  /// The entries of [define]. They may use each other, in any order.
  std::map<std::string, SourceText> definitions = {};
  /// The id of each of the mesh's regions, under each text that `region(...)` accepts: its name, and its id.
  std::map<std::string, int> regions = {};
  std::vector<Material> materials = {};
  /// Step functions that are constant on every cell, each rewritten with the regions of
  /// `materials`. A Scope does not apply these: pass them to `replaced`.
  ExprMap<Expr> cellwise = {};
  /// By variable: an interval that holds all its values. Without these, `floor` takes constants only.
  std::vector<Interval> ranges = {};
  /// Names whose values come from no text, as those of tables and a network's outputs do. They prevail over
  /// all other names.
  std::map<std::string, Tensor> values = {};
  /// Whether the problem has a weak form or a norm of its own. Only then is `h` a name.
  bool has_integrands = false;
};

/// Why `name` cannot be given to a new field or definition, as in "it is a coordinate"; nothing if it can.
/// Other definitions are not looked at.
std::optional<std::string> why_name_is_taken(const std::string& name, const Vocabulary& vocabulary);

/// The chain rule differentiates piece by piece, and so drops the Dirac measure at a jump. This says whether
/// that has happened to an expression in the fields. A later enumerator is the worse case.
enum class LostJump {
  none,
  /// The expression was not shown to be continuous.
  possible,
  /// As in `grad(if(u > 0, 1, 0))`, whose value shows no trace of the step.
  step_in_a_field
};

/// A Dirac measure in one coordinate. A point load is the product of one for each axis.
struct DiracFactor {
  int axis = 0;
  double position = 0;

  bool operator==(const DiracFactor&) const = default;
};

/// Turns texts into tensors of expressions. A mistake in a text, such as an unknown name, shapes that do not
/// fit, or a constant that is not finite, gives an InputError that points at it.
/// It caches the values of definitions, so only one thread may use it at a time.
class Scope {
public:
  explicit Scope(Vocabulary vocabulary) : vocabulary_(std::move(vocabulary)) {}

  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }

  /// The value of a text without '='.
  Tensor expression(const SourceText& source);
  /// Of an equation, the left side minus the right side. Like a definition, it may hold `dirac_factors`.
  Tensor residual(const SourceText& source);
  /// That of a weak form or a norm. Unlike those two it may hold what test_functions.h has.
  Tensor integrand(const SourceText& source);
  /// The value of one of the vocabulary's definitions. It must have one of this name.
  Tensor definition(const std::string& name);
  /// The value of a single term of `source` on its operands. It is for a caller that walks the terms itself,
  /// because it gives some of them another meaning.
  Tensor value_of_term(const SourceText& source, const Term& term, const std::vector<Tensor>& operands);

  /// The worst that a derivative has done so far.
  [[nodiscard]] LostJump lost_jump() const { return lost_jump_; }

  /// Those that have occurred so far. Entry k stands in expressions as parameter k.
  [[nodiscard]] const std::vector<DiracFactor>& dirac_factors() const { return dirac_factors_; }

private:
  Tensor value_of_call(const SourceText& source, const Term& term, const std::vector<Tensor>& operands);
  Tensor differentiated(const SourceText& source, const Term& term, Tensor value,
                        std::string_view subscripts);
  std::optional<Tensor> derivative_of_definition(const SourceText& source, const Term& term);
  Tensor dirac(const Tensor& place);
  Tensor evaluate_terms(const SourceText& source, const Postfix& terms);
  Tensor value_of_name(const SourceText& source, const Term& term);

  Vocabulary vocabulary_;
  std::map<std::string, Tensor> definition_values_;
  /// The definitions that are being worked out, outermost first. A name that is there already closes a cycle.
  std::vector<std::string> definitions_in_progress_;
  LostJump lost_jump_ = LostJump::none;
  std::vector<DiracFactor> dirac_factors_;
};

/// Throws an InputError if one of `entries`, which `source` has given, holds a Dirac measure.
void refuse_dirac(const Exprs& entries, const SourceText& source);
/// The same for what only `Scope::integrand` may hold.
void refuse_terms_of_forms(const Exprs& entries, const SourceText& source);

} // namespace pinncheck::inline expression
