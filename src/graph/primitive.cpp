#include "graph/primitive.hpp"

namespace tercet::graph {

constexpr Primitive stored_primitive{.name = "stored", .kind = Kind::stored};
constexpr Primitive constant_primitive{.name = "constant", .kind = Kind::constant};
constexpr Primitive position_primitive{.name = "position", .kind = Kind::position};
constexpr Primitive copy_primitive{.name = "copy",
                                   .lower = [](Lowering& lowering) { return lowering.input(0); }};

}  // namespace tercet::graph
