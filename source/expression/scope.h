#pragma once

#include "expression/parser.h"
#include "expression/tensor.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace pinncheck::inline expression {

/// An unknown of the problem. The components of all fields are numbered in one row.
struct Field {
  std::string name;
  bool is_vector = false;
  int first = 0;
  int size = 1;

  [[nodiscard]] std::vector<int> shape() const { return is_vector ? std::vector{size} : std::vector<int>{}; }
};

/// The cells in which a test on the coordinates holds, where the mesh follows that test.
struct Material {
  /// The id of the region that those cells make up. No region of the mesh has it.
  int region = 0;
  /// 1 or 0, as it was typed.
  Expr test;
};

/// What the names in one problem's expressions mean.
struct Vocabulary {
  int dim = 1;
  std::vector<Field> fields = {};
  std::map<std::string, SourceText> definitions = {};
  /// Names and ids of the mesh's regions, with the index that their symbols carry.
  std::map<std::string, int> regions = {};
  /// The length of `out`. Zero where no network is at hand.
  int network_outputs = 0;
  std::vector<Material> materials = {};
  /// By id: expressions that are constant on each cell, written with the regions of `materials`.
  std::map<int, Expr> cellwise = {};
};

/// Why `name` cannot be given to a field or a definition; empty if it can.
std::string why_name_is_taken(const std::string& name, const Vocabulary& vocabulary);

/// Turns texts into tensors of expressions. Each definition is worked out once, when first used.
class Scope {
public:
  explicit Scope(Vocabulary vocabulary) : vocabulary_(std::move(vocabulary)) {}

  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }

  Tensor expression(const SourceText& source);
  /// The left side minus the right side.
  Tensor residual(const SourceText& source);
  Tensor definition(const std::string& name);
  /// One term of `source`, on its operands.
  Tensor step(const SourceText& source, const Term& term, const std::vector<Tensor>& operands);

private:
  Tensor run(const SourceText& source, const Postfix& terms);
  Tensor named(const SourceText& source, const Term& term);
  [[nodiscard]] std::optional<Tensor> built_in(const std::string& name) const;
  [[nodiscard]] std::optional<Tensor> field_or_derivative(const SourceText& source, const Term& term) const;
  [[nodiscard]] Tensor region(const SourceText& source, const Term& term) const;
  [[noreturn]] void unknown(const SourceText& source, const Term& term) const;

  Vocabulary vocabulary_;
  std::map<std::string, Tensor> known_;
  std::vector<std::string> open_;
};

} // namespace pinncheck::inline expression
