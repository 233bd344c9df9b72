// Printing a GPU kernel as source: the part that CUDA C++ and WGSL share.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/program.hpp"

namespace tercet::gpu {

/// Walks a kernel and prints one statement for each instruction. A dialect gives the declarations
/// around them, and the expressions that its language spells in its own way.
class Printer {
 public:
  explicit Printer(const ir::Program& kernel) : kernel_(kernel) {}
  virtual ~Printer() = default;

 protected:
  /// The text of each argument of an instruction.
  using Terms = std::vector<std::string>;

  [[nodiscard]] const ir::Program& kernel() const { return kernel_; }

  /// The instruction that defines argument `index` of `instruction`.
  [[nodiscard]] const ir::Instruction& argument(const ir::Instruction& instruction,
                                                int index) const;

  /// The numbers of the tables that `lookup` reads. The dialect defines `table<n>(index)` for each.
  [[nodiscard]] std::set<int> lookup_tables() const;

  /// The body of the kernel's function.
  [[nodiscard]] std::string statements() const;

  /// What stands before the `=` that gives the result of `instruction` a name.
  [[nodiscard]] virtual std::string declaration(const ir::Instruction& instruction,
                                                const std::string& name) const = 0;

  [[nodiscard]] virtual std::string literal(ir::Type type, std::uint64_t bits) const = 0;

  /// The text by which `user` refers to the value numbered `id`: by default, its name.
  [[nodiscard]] virtual std::string term(const ir::Instruction& user, int id) const;

  /// By default an operator of both languages, or else a call of the instruction's name.
  [[nodiscard]] virtual std::string expression(const ir::Instruction& instruction,
                                               const Terms& terms) const;

 private:
  [[nodiscard]] std::string statement(int id) const;
  [[nodiscard]] std::string polynomial(const ir::Table& table, const std::string& x) const;

  const ir::Program& kernel_;
};

/// Whether a launch gives `memory` a binding.
constexpr bool is_bound(const ir::Memory& memory) {
  return memory.space == ir::Space::input || memory.space == ir::Space::output;
}

/// The name of a kernel's function, which is no word of either language.
[[nodiscard]] std::string entry_point(std::string_view kernel_name);

/// `a, b, c`.
[[nodiscard]] std::string comma_separated(std::span<const std::string> terms);

/// `function(a, b, c)`.
[[nodiscard]] std::string call(std::string_view function, std::span<const std::string> terms);

/// The float that `bits` holds as a `type`.
[[nodiscard]] double float_value(ir::Type type, std::uint64_t bits);

/// The fewest digits that give back a finite float, with a decimal point and without a suffix.
[[nodiscard]] std::string float_digits(ir::Type type, std::uint64_t bits);

}  // namespace tercet::gpu
