// Taking whole quarter turns out of an angle of any size.
#pragma once

#include <cstdint>

#include "kernel/expressions.hpp"

namespace tercet::ir {

/// The angle `quadrant * pi / 2 + rest`, up to whole turns.
struct ReducedAngle {
  Value quadrant;  ///< Unsigned, and as wide as `rest`. Only its two lowest bits count.
  Value rest;      ///< Within about pi / 4 of zero; NaN if the angle is not finite.
};

/// The relative error that a caller can bear in `ReducedAngle::rest`.
enum class AngleError : std::uint8_t { one_ulp, half_ulp };

/// For an `angle` that is not negative.
[[nodiscard]] ReducedAngle reduce_angle(Value angle, AngleError error);

}  // namespace tercet::ir
