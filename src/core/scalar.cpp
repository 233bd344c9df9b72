#include "tercet/scalar.hpp"

#include "core/text.hpp"

namespace tercet {

std::string to_string(const Scalar& scalar) {
  return std::visit(
      []<class T>(T value) {
        if constexpr (is_complex(dtype_of<T>)) {
          return text("({}{:+}j)", value.real(), value.imag());
        } else {
          return text("{}", value);
        }
      },
      scalar.value());
}

}  // namespace tercet
