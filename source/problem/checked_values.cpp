#include "problem/checked_values.h"

#include "expression/complex.h"
#include "expression/steps.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::problem {

void check_entries_are_fields(const std::vector<NamedText>& entries, const ProblemFile& file,
                              const std::string& table) {
  const std::vector<std::string> names = names_of(file.fields);
  for (const NamedText& entry : entries)
    if (!contains(names, entry.name))
      throw InputError(fmt::format("{0}: '{1}' in {2} is no field; the fields are {3}.{4} To add it, write "
                                   "fields = {{ {1} = \"scalar\" }}.",
                                   entry.source.place, entry.name, table, joined(names),
                                   suggestion(entry.name, names)));
}

void check_one_entry_per_field(const std::vector<NamedText>& entries, const ProblemFile& file,
                               const std::string& table) {
  check_entries_are_fields(entries, file, table);
  for (const NamedText& unknown : file.fields)
    if (find_named(entries, unknown.name) == nullptr)
      throw InputError(
          fmt::format("{0}: {1} has no entry for the field {2}. Add one, as in {1} = {{ {2} = \"...\" }}.",
                      entries.empty() ? file.path.string() : entries[0].source.place, table, unknown.name));
}

Exprs checked_entries(const Tensor& tensor, const SourceText& source, const std::vector<int>& shape,
                      unsigned forbidden, const std::string& what) {
  const int size = std::accumulate(shape.begin(), shape.end(), 1, std::multiplies<>());
  const bool is_zero = tensor.rank() == 0 && tensor.entries[0].is(0);
  // In 1D a vector or a matrix may be written as its one entry.
  const bool is_single_entry = size == 1 && tensor.entries.size() == 1;
  if (tensor.is_complex)
    fail_in(source, fmt::format("{} must be real, but this is {}. Take real(...), imag(...) or abs(...) of "
                                "it, or declare its field as \"complex\".",
                                what, describe_value(tensor)));
  if (tensor.shape != shape && !is_zero && !is_single_entry)
    fail_in(source, fmt::format("{} must be {}, but this is {}.", what, describe_shape(shape),
                                describe_shape(tensor.shape)));
  if (any_has(tensor.entries, forbidden & uses::normal))
    fail_in(source, fmt::format("{} cannot use the normal n, which exists on the boundary only.", what));
  if (any_has(tensor.entries, forbidden))
    fail_in(source, fmt::format("{} cannot depend on the fields. Write it with the coordinates.", what));
  return is_zero ? Exprs(size) : tensor.entries;
}

Exprs with_material_regions(Exprs expressions, const Vocabulary& vocabulary) {
  for (Expr& expression : expressions)
    expression = replaced(expression, vocabulary.cellwise);
  return expressions;
}

Exprs read_tensor(Scope& scope, const SourceText& source, const std::vector<int>& shape, unsigned forbidden,
                  const std::string& what) {
  return with_material_regions(checked_entries(scope.expression(source), source, shape, forbidden, what),
                               scope.vocabulary());
}

Exprs read_components(Scope& scope, const SourceText& source, const Field& unknown, const std::string& what) {
  Tensor value = scope.expression(source);
  if (unknown.is_complex && real_part(value).rank() == 0)
    value = stacked({real_part(value), imaginary_part(value)});
  return with_material_regions(
      checked_entries(value, source, unknown.shape(), uses::normal | uses::field, what), scope.vocabulary());
}

} // namespace pinncheck::problem
