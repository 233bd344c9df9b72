// `std::format` for Tercet's types.
#pragma once

#include <concepts>
#include <format>
#include <string_view>

#include "tercet/device.hpp"
#include "tercet/dtype.hpp"
#include "tercet/scalar.hpp"
#include "tercet/shape.hpp"

namespace tercet {

class Tensor;

/// A type that is formatted as its `to_string`.
template <class T>
concept Formatted = std::same_as<T, DType> || std::same_as<T, Device> || std::same_as<T, Shape> ||
                    std::same_as<T, Scalar> || std::same_as<T, Tensor>;

}  // namespace tercet

template <tercet::Formatted T>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): each such T is a type of ours.
struct std::formatter<T> : std::formatter<std::string_view> {
  template <class Context>
  auto format(const T& value, Context& context) const {
    return std::formatter<std::string_view>::format(to_string(value), context);
  }
};
