#include "report/drawing.h"

#include "support/containers.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::report {
namespace {

bool are_alike(const Table& values, int one, int other) {
  // Relative. Far below what a picture shows.
  constexpr double tolerance = 1e-6;
  double size = 0;
  double difference = 0;
  for (int point = 0; point < values.rows(); ++point) {
    size = std::fmax(size, std::abs(values[point][one]));
    difference = std::fmax(difference, std::abs(values[point][one] - values[point][other]));
  }
  return difference <= tolerance * size;
}

} // namespace

int Column::n_components() const {
  return std::reduce(shape.begin(), shape.end(), 1, std::multiplies());
}

std::string Column::name_of_component(int component) const {
  std::string indices;
  for (int k = count(shape) - 1; k >= (is_complex ? 1 : 0); --k) {
    indices.insert(0, fmt::format("[{}]", component % shape[k]));
    component /= shape[k];
  }
  if (is_complex)
    return fmt::format("{}({}{})", component == 0 ? "real" : "imag", field, indices);
  return field + indices;
}

int n_components(const std::vector<Column>& columns) {
  int sum = 0;
  for (const Column& column : columns)
    sum += column.n_components();
  return sum;
}

std::vector<std::vector<PlacedColumn>> by_field(const std::vector<Column>& columns) {
  std::vector<std::vector<PlacedColumn>> fields;
  int first = 0;
  for (const Column& column : columns) {
    const auto known =
        std::ranges::find(fields, column.field, [](const auto& field) { return field[0].column.field; });
    (known == fields.end() ? fields.emplace_back() : *known).push_back({column, first});
    first += column.n_components();
  }
  return fields;
}

std::vector<int> components_to_show(const std::vector<PlacedColumn>& field, const Table& values, int dim) {
  std::vector<int> components;
  for (int component = 0; component < field[0].column.n_components(); ++component) {
    const int mirrored = component % dim * dim + component / dim;
    const auto is_symmetric = [&](const PlacedColumn& placed) {
      return are_alike(values, placed.first + component, placed.first + mirrored);
    };
    if (!field[0].column.is_matrix(dim) || mirrored >= component || !std::ranges::all_of(field, is_symmetric))
      components.push_back(component);
  }
  return components;
}

} // namespace pinncheck::report
