#include "io/networks/einsum.h"

#include "io/networks/array_sums.h"
#include "support/containers.h"

#include <boost/algorithm/string/split.hpp>

#include <cctype>
#include <map>

namespace pinncheck::io {
namespace {

struct LabelledArray {
  SymbolicArray array;
  /// One character for each axis.
  std::string labels;
};

constexpr std::string_view ellipsis = "...";
constexpr std::string_view arrow = "->";

/// Labels for the axes under an ellipsis, one for each axis that an array may have. They sort before all
/// letters. Such axes are aligned at the end, as in broadcasting, so n of them take the last n labels.
constexpr std::string_view ellipsis_labels = "0123456789:;<=>?";

/// The labels as they are written, with those of `n_axes` axes in place of an ellipsis.
std::string expand_ellipsis(std::string labels, int n_axes) {
  const std::size_t position = labels.find(ellipsis);
  if (position != std::string::npos)
    labels.erase(position, ellipsis.size());
  if (!std::ranges::all_of(labels, [](unsigned char c) { return std::isalpha(c) != 0; }))
    throw GraphError("its equation is malformed");
  if (position != std::string::npos && n_axes > 0 && n_axes <= count(ellipsis_labels))
    labels.insert(position, ellipsis_labels.substr(ellipsis_labels.size() - n_axes));
  return labels;
}

/// Those of `labels` that are not among `others`, in order and each once.
std::string without(const std::string& labels, std::string_view others) {
  std::string found;
  for (const char label : labels)
    if (!contains(others, label) && !contains(found, label))
      found += label;
  return found;
}

/// Those of `labels` that are among `others`, likewise.
std::string among(const std::string& labels, std::string_view others) {
  return without(labels, without(labels, others));
}

/// Sums and products of the factors of one equation. It knows the extent that belongs to each label.
class Contraction {
public:
  Contraction(GraphBuilder& builder, const std::vector<LabelledArray>& factors) : builder_(builder) {
    for (const LabelledArray& factor : factors)
      for (int axis = 0; axis < factor.array.rank(); ++axis) {
        const char label = factor.labels[axis];
        extents_.try_emplace(label, 1);
        extents_[label] = common_shape({extents_[label]}, {factor.array.shape[axis]})[0];
      }
  }

  /// `x` with the axes `labels`, summed over its others.
  LabelledArray reduced(const LabelledArray& x, const std::string& labels) {
    const std::string others = without(x.labels, labels);
    const SymbolicArray full = arranged(x, labels + others);
    if (others.empty())
      return {full, labels};
    return {reshaped(summed(builder_, full, axes_from(count(labels), full.rank())), shape_of(labels)),
            labels};
  }

  /// The product, summed over the labels that are not `needed`. It is taken as a stack of matrix products, so
  /// that a dense layer in this notation becomes a dense step.
  LabelledArray product(const LabelledArray& first, const LabelledArray& second, const std::string& needed) {
    const LabelledArray a = reduced(first, among(first.labels, needed + second.labels));
    const LabelledArray b = reduced(second, among(second.labels, needed + first.labels));
    const std::string shared = among(a.labels, b.labels);
    const std::string stack = among(shared, needed);
    const std::string inner = without(shared, needed);
    const std::string rows = without(a.labels, shared);
    const std::string columns = without(b.labels, shared);
    const std::string labels = stack + rows + columns;
    if (inner.empty())
      return {multiply(builder_, arranged(a, labels), arranged(b, labels)), labels};
    const auto matrices = [&](const LabelledArray& x, const std::string& down, const std::string& across) {
      return reshaped(
          arranged(x, stack + down + across),
          {n_elements(shape_of(stack)), n_elements(shape_of(down)), n_elements(shape_of(across))});
    };
    const SymbolicArray result =
        matrix_product(builder_, matrices(a, rows, inner), matrices(b, inner, columns));
    return {reshaped(result, shape_of(labels)), labels};
  }

private:
  [[nodiscard]] ArrayShape shape_of(const std::string& labels) const {
    ArrayShape shape;
    for (const char label : labels)
      shape.push_back(extents_.at(label));
    return shape;
  }

  /// `x` with the axes `labels`. A label that it has twice takes its diagonal, and one that it lacks repeats
  /// it.
  [[nodiscard]] SymbolicArray arranged(const LabelledArray& x, const std::string& labels) const {
    const IntegerList source_strides = strides_of(x.array.shape);
    IntegerList strides(labels.size());
    for (int axis = 0; axis < x.array.rank(); ++axis)
      if (x.array.shape[axis] > 1)
        strides.at(labels.find(x.labels[axis])) += source_strides[axis];
    return strided(x.array, shape_of(labels), strides);
  }

  GraphBuilder& builder_;
  std::map<char, long long> extents_;
};

/// `inputs` is the equation before its arrow.
std::vector<LabelledArray> labelled_factors(const std::string& inputs, SymbolicArrays arrays) {
  std::vector<std::string> written;
  boost::split(written, inputs, [](char c) { return c == ','; });
  if (written.size() != arrays.size())
    throw GraphError("its equation does not fit its inputs");
  std::vector<LabelledArray> factors;
  for (int k = 0; k < count(arrays); ++k) {
    const int n_letters = count(written[k]) - count(ellipsis);
    const std::string labels = expand_ellipsis(written[k], arrays[k].rank() - n_letters);
    if (count(labels) != arrays[k].rank())
      throw GraphError("its equation does not fit its inputs");
    factors.push_back({std::move(arrays[k]), labels});
  }
  return factors;
}

/// Without an arrow, the result has the ellipsis, and then in alphabetical order the letters that occur once.
std::string result_labels(const std::string& equation, const std::vector<LabelledArray>& factors) {
  std::string all;
  for (const LabelledArray& factor : factors)
    all += factor.labels;
  std::string result = among(all, ellipsis_labels);
  const std::size_t position = equation.find(arrow);
  if (position != std::string::npos) {
    result = expand_ellipsis(equation.substr(position + arrow.size()), count(result));
  } else {
    for (const char label : without(all, ellipsis_labels))
      if (std::ranges::count(all, label) == 1)
        result += label;
    std::ranges::sort(result);
  }
  if (among(result, all) != result)
    throw GraphError("its equation is malformed");
  return result;
}

} // namespace

// The factors are multiplied from the left. A label is summed over once neither the result nor a later factor
// has it.
SymbolicArray einsum(GraphBuilder& builder, std::string equation, SymbolicArrays factors) {
  std::erase(equation, ' ');
  const std::vector<LabelledArray> labelled =
      labelled_factors(equation.substr(0, equation.find(arrow)), std::move(factors));
  const std::string result = result_labels(equation, labelled);
  Contraction contraction(builder, labelled);
  LabelledArray product = labelled[0];
  for (int k = 1; k < count(labelled); ++k) {
    std::string needed = result;
    for (int later = k + 1; later < count(labelled); ++later)
      needed += labelled[later].labels;
    product = contraction.product(product, labelled[k], needed);
  }
  return contraction.reduced(product, result).array;
}

} // namespace pinncheck::io
