#include "backends/webgpu/wgsl/dialect.hpp"

#include "backends/gpu/printer.hpp"
#include "backends/webgpu/wgsl/guards.hpp"
#include "backends/webgpu/wgsl/library.hpp"
#include "backends/webgpu/wgsl/memories.hpp"
#include "core/text.hpp"

namespace tercet::webgpu {
namespace {

using gpu::call;
using ir::Instruction;
using ir::Op;
using ir::Type;

std::string bits_literal(Type type, std::uint64_t bits) {
  return text("{:#x}{}", bits, bit_width(type) == 64 ? "lu" : "u");
}

std::string guarded(Type type, const std::string& value) {
  return text("guard_{}({})", name(type), value);
}

/// The same for the result of an instruction, which may have four lanes.
std::string guarded(const Instruction& source, const std::string& value) {
  return source.lanes == 4 ? text("guard_quad({})", value) : guarded(source.type, value);
}

std::string conversion(Type from, Type to, const std::string& value) {
  if (from == to) return value;
  if (is_float(from) || is_float(to) || is_signed(from) == is_signed(to)) {
    return text("{}({})", name(to), value);
  }
  // Changing width and sign at once, naga extends by the sign of the result.
  const Type resized = is_signed(from) ? signed_type(to) : unsigned_type(to);
  return text("bitcast<{}>({})", name(to), conversion(from, resized, value));
}

class WgslPrinter final : public gpu::Printer {
 public:
  WgslPrinter(const ir::Program& kernel, const Target& target)
      : Printer(kernel), target_(target), guards_(kernel, target) {}

  [[nodiscard]] std::string source(std::string_view name, std::span<const int> pages) const {
    const std::string program =
        launch_struct() + declare_memories(kernel(), pages, target_) + tables() + function(name);
    return program + library_for(program, target_);
  }

 private:
  [[nodiscard]] std::string launch_struct() const {
    std::string fields = "  zero: vec2<u32>,\n  @size(8) first_group: u32,\n";
    for (std::size_t index = 0; index < kernel().arguments.size(); ++index) {
      fields += text("  @size(8) a{}: {},\n", index, name(kernel().arguments[index]));
    }
    return text(
        "struct Launch {{\n{}}}\n@group(0) @binding(0) var<uniform> launch: Launch;\n"
        "var<private> zero_u32: u32;\n{}",
        fields, target_.has_64_bit ? "var<private> zero_u64: u64;\n" : "");
  }

  /// A table is a function's own variable, so that it costs nothing on a path that skips it.
  [[nodiscard]] std::string tables() const {
    std::string result;
    for (const int id : lookup_tables()) {
      const ir::Table& table = kernel().tables[id];
      Terms entries;
      for (const std::uint64_t bits : table.bits) entries.push_back(bits_literal(table.type, bits));
      result += text(
          "fn table{0}(index: u32) -> {1} {{\n  var entries = {2};\n"
          "  return bitcast<{1}>(entries[min(index, {3}u)]);\n}}\n",
          id, name(table.type), call("array", entries), entries.size() - 1);
    }
    return result;
  }

  [[nodiscard]] std::string function(std::string_view name) const {
    return text(
        "\n@compute @workgroup_size({})\n"
        "fn {}(@builtin(local_invocation_index) thread: u32, "
        "@builtin(workgroup_id) group: vec3<u32>) {{\n  zero_u32 = launch.zero.x;\n{}{}}}\n",
        kernel().group_size, gpu::entry_point(name),
        target_.has_64_bit ? "  zero_u64 = u64(launch.zero.x) | (u64(launch.zero.y) << 32u);\n"
                           : "",
        statements());
  }

  [[nodiscard]] std::string declaration(const Instruction& instruction,
                                        const std::string& name) const override {
    return (instruction.op == Op::variable ? "var " : "let ") + name;
  }

  [[nodiscard]] std::string literal(Type type, std::uint64_t bits) const override {
    const std::string_view width = bit_width(type) == 64 ? "l" : "";
    if (is_float(type)) {
      return Guards::on_constant(type, bits)
                 ? text("from_bits_{}({})", name(type), bits_literal(type, bits))
                 : text("{}{}f", gpu::float_digits(type, bits), width);
    }
    if (is_unsigned(type)) return text("{}{}u", bits, width);
    const bool negative = (bits >> (bit_width(type) - 1)) != 0;
    return negative ? text("bitcast<{}>({})", name(type), bits_literal(type, bits))
                    : text("{}{}i", bits, width);
  }

  [[nodiscard]] std::string term(const Instruction& user, int id) const override {
    const std::string value = Printer::term(user, id);
    return guards_.on_use(user, id) ? guarded(kernel().code[id], value) : value;
  }

  [[nodiscard]] std::string expression(const Instruction& instruction,
                                       const Terms& terms) const override {
    const std::string value = unguarded(instruction, terms);
    const auto id = static_cast<int>(&instruction - kernel().code.data());
    return guards_.on_result(id) ? guarded(instruction, value) : value;
  }

  [[nodiscard]] std::string unguarded(const Instruction& instruction, const Terms& terms) const {
    switch (instruction.op) {
      case Op::argument: return text("launch.a{}", instruction.immediate);
      case Op::thread_index: return "thread";
      case Op::group_index:
        return text("launch.first_group + group.y * {}u + group.x", groups_per_row);
      case Op::select: return text("select({}, {}, {})", terms[2], terms[1], terms[0]);
      case Op::convert:
        return conversion(argument(instruction, 0).type, instruction.type, terms[0]);
      case Op::bitcast: return text("bitcast<{}>({})", name(instruction.type), terms[0]);
      case Op::load:
      case Op::store:
      case Op::atomic: return access(instruction, terms);
      case Op::pack: return call("vec4", terms);
      case Op::barrier:
        return instruction.immediate == 0 ? "workgroupBarrier()" : "storageBarrier()";
      case Op::shuffle: return call("subgroupShuffle", terms);
      case Op::ballot: return call("subgroupBallot", terms) + ".x";
      default:
        return !terms.empty() && is_float(argument(instruction, 0).type)
                   ? on_floats(instruction, terms)
                   : on_integers(instruction, terms);
    }
  }

  [[nodiscard]] std::string access(const Instruction& instruction, Terms terms) const {
    terms[0] = conversion(argument(instruction, 0).type, Type::u32, terms[0]);
    return call(accessor_name(instruction), terms);
  }

  [[nodiscard]] std::string on_integers(const Instruction& instruction, const Terms& terms) const {
    switch (instruction.op) {
      case Op::negate: return text("{} - {}", literal(instruction.type, 0), terms[0]);
      case Op::divide: return text("{} / max({}, 1)", terms[0], terms[1]);
      case Op::minimum: return call("min", terms);
      case Op::maximum: return call("max", terms);
      case Op::leading_zeros: return call("countLeadingZeros", terms);
      case Op::count_ones: return call("countOneBits", terms);
      default: return Printer::expression(instruction, terms);
    }
  }

  [[nodiscard]] std::string on_floats(const Instruction& instruction, const Terms& terms) const {
    const Type type = argument(instruction, 0).type;
    const auto from_library = [&](std::string_view function) {
      return call(text("{}_{}", function, instruction.lanes == 4 ? "quad" : name(type)), terms);
    };
    switch (instruction.op) {
      case Op::subtract:
        // The compiler may find the two to be one value, and call their difference 0.
        if (is_constant(instruction, 0) || is_constant(instruction, 1)) break;
        return text("{} - {}", terms[0], guarded(type, terms[1]));
      case Op::round:
      case Op::trunc:
        if (type != Type::f64) break;
        [[fallthrough]];
      case Op::divide:
      case Op::sqrt:
      case Op::negate:
      case Op::minimum:
      case Op::maximum: return from_library(info(instruction.op).name);
      case Op::abs: return text("bitcast<{}>({})", name(type), from_library("magnitude"));
      case Op::not_equal:
        return text("!({} & ({} == {}))", from_library("ordered"), terms[0], terms[1]);
      case Op::equal:
      case Op::less:
      case Op::less_equal:
        return text("{} & ({})", from_library("ordered"), Printer::expression(instruction, terms));
      default: break;
    }
    return Printer::expression(instruction, terms);
  }

  [[nodiscard]] bool is_constant(const Instruction& instruction, int index) const {
    const Instruction& value = argument(instruction, index);
    return value.op == Op::constant && !Guards::on_constant(value.type, value.immediate);
  }

  Target target_;
  Guards guards_;
};

}  // namespace

std::string print_wgsl(std::string_view name, const ir::Program& kernel, std::span<const int> pages,
                       const Target& target) {
  return WgslPrinter(kernel, target).source(name, pages);
}

}  // namespace tercet::webgpu
