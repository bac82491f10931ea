#pragma once

#include "expression/expr.h"

#include <array>
#include <string_view>

/// The functions of the language that take scalars and are a single Op. Both reading (tensor.cpp) and
/// printing (printer.cpp) use this list.
namespace pinncheck::inline expression {

struct ScalarFunctionSpelling {
  std::string_view name;
  Op op = Op::constant;
  int n_arguments = 1;
};

constexpr auto scalar_function_spellings = std::to_array<ScalarFunctionSpelling>({
    {"sin", Op::sin},
    {"cos", Op::cos},
    {"tan", Op::tan},
    {"exp", Op::exp},
    {"log", Op::log},
    {"sqrt", Op::sqrt},
    {"abs", Op::abs},
    {"tanh", Op::tanh},
    {"sinh", Op::sinh},
    {"cosh", Op::cosh},
    {"atan", Op::atan},
    {"erf", Op::erf},
    {"atan2", Op::atan2, 2},
    {"min", Op::min, 2},
    {"max", Op::max, 2},
});

} // namespace pinncheck::inline expression
