#include "backends/webgpu/wgsl/memories.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <vector>

#include "backends/gpu/printer.hpp"
#include "core/integers.hpp"
#include "core/text.hpp"

namespace tercet::webgpu {
namespace {

using ir::Op;
using ir::Space;

std::string_view atomic_function(const ir::Instruction& access) {
  switch (static_cast<ir::Combine>(access.part)) {
    case ir::Combine::min: return "atomicMin";
    case ir::Combine::max: return "atomicMax";
    case ir::Combine::replace: return "atomicExchange";
    default: return "atomicAdd";
  }
}

/// Prints one memory as an array of *slots*. A slot holds one *cell*, or as many as an access of
/// four lanes takes. A cell is one element, or a word of narrow ones.
class MemoryPrinter {
 public:
  MemoryPrinter(const ir::Program& kernel, std::size_t id, int pages, const Target& target)
      : memory_(kernel.memories[id]),
        id_(id),
        pages_(pages),
        bits_(8 * itemsize(memory_.dtype)),
        register_(name(ir::stored_type(memory_.dtype))),
        cell_(is_narrow() ? "u32" : register_) {
    bool has_quads = false;
    for (const ir::Instruction& access : kernel.code) {
      const bool is_access =
          access.op == Op::load || access.op == Op::store || access.op == Op::atomic;
      if (!is_access || access.immediate != id) continue;
      accessors_.try_emplace(accessor_name(access), access);
      has_quads |= access.lanes == 4;
      stores_singly_ |= access.op == Op::store && access.lanes == 1;
      atomic_ |= access.op == Op::atomic;
    }
    atomic_ |= is_narrow() && stores_singly_;
    slot_cells_ = has_quads && !atomic_ ? quad_cells() : 1;
    page_slots_ = target.page_bytes / (slot_cells_ * std::max(bits_ / 8, 4));
  }

  [[nodiscard]] std::string source(int first_binding) const {
    std::string result = variables(first_binding);
    for (const auto& [name, access] : accessors_) result += accessor(name, access);
    return result;
  }

 private:
  /// Gives the statements that access a slot or a cell, from the text that names it.
  using Statements = std::function<std::string(const std::string&)>;

  [[nodiscard]] bool is_narrow() const { return bits_ < 32; }
  [[nodiscard]] int quad_cells() const { return std::min(bits_ / 8, 4); }

  /// A store to one part of a vector may rewrite the others, and so race with other threads.
  [[nodiscard]] std::string slot_type() const {
    if (atomic_) return text("atomic<{}>", cell_);
    if (slot_cells_ == 1) return std::string(cell_);
    return stores_singly_ ? text("array<{}, 4>", cell_) : text("vec{}<{}>", slot_cells_, cell_);
  }

  [[nodiscard]] std::string variable(int page) const {
    return pages_ > 1 ? text("memory{}_page{}", id_, page) : text("memory{}", id_);
  }

  [[nodiscard]] std::string variables(int first_binding) const {
    if (memory_.space == Space::shared || memory_.space == Space::local) {
      return text("var<{}> {}: array<{}, {}>;\n",
                  memory_.space == Space::shared ? "workgroup" : "private", variable(0),
                  slot_type(), std::max<std::int64_t>(ceil_div(memory_.count, slot_cells_), 1));
    }
    std::string result;
    for (int page = 0; page < pages_; ++page) {
      result +=
          text("@group(0) @binding({}) var<storage, {}> {}: array<{}>;\n", first_binding + page,
               memory_.space == Space::input ? "read" : "read_write", variable(page), slot_type());
    }
    return result;
  }

  [[nodiscard]] std::string at_slot(const std::string& slot, const Statements& use) const {
    if (pages_ <= 1) return use(text("{}[{}]", variable(0), slot));
    std::string cases;
    for (int page = 0; page < pages_; ++page) {
      cases += text("\n    {} {{ {} }}", page == 0 ? "default" : text("case {}u", page),
                    use(text("{}[({}) - {}u]", variable(page), slot, page * page_slots_)));
    }
    return text("switch (({}) / {}u) {{{}\n  }}", slot, page_slots_, cases);
  }

  [[nodiscard]] std::string at_cell(const std::string& cell, const Statements& use) const {
    if (slot_cells_ == 1) return at_slot(cell, use);
    return at_slot(text("({}) / {}u", cell, slot_cells_), [&](const std::string& slot) {
      return use(text("{}[({}) % {}u]", slot, cell, slot_cells_));
    });
  }

  [[nodiscard]] std::string fetch(const std::string& cell) const {
    return atomic_ ? text("atomicLoad(&{})", cell) : cell;
  }

  /// The narrow element that starts at bit `shift` of `word`.
  [[nodiscard]] std::string extract(const std::string& word, const std::string& shift) const {
    return text("{}({} << ({}u - {})) >> {}u", register_, word, 32 - bits_, shift, 32 - bits_);
  }

  [[nodiscard]] std::string insert(const std::string& value, const std::string& shift) const {
    return text("((u32({}) & {:#x}u) << {})", value, (1U << bits_) - 1, shift);
  }

  [[nodiscard]] std::string word_of_index() const { return text("index / {}u", 32 / bits_); }
  [[nodiscard]] std::string shift_of_index() const {
    return text("(index % {}u * {}u)", 32 / bits_, bits_);
  }

  [[nodiscard]] std::string load() const {
    return at_cell(is_narrow() ? word_of_index() : "index", [&](const std::string& cell) {
      return text("return {};", is_narrow() ? extract(fetch(cell), shift_of_index()) : fetch(cell));
    });
  }

  [[nodiscard]] std::string store() const {
    return at_cell(is_narrow() ? word_of_index() : "index", [&](const std::string& cell) {
      if (!is_narrow()) return assign(cell, "value");
      return text("atomicAnd(&{0}, ~{1}); atomicOr(&{0}, {2});", cell,
                  insert("~0u", shift_of_index()), insert("value", shift_of_index()));
    });
  }

  [[nodiscard]] std::string assign(const std::string& cell, const std::string& value) const {
    return atomic_ ? text("atomicStore(&{}, {});", cell, value) : text("{} = {};", cell, value);
  }

  [[nodiscard]] std::string atomic(const ir::Instruction& access) const {
    return at_cell("index", [&](const std::string& cell) {
      return text("return {}(&{}, value);", atomic_function(access), cell);
    });
  }

  /// Four lanes of an atomic memory, which has no wider accesses.
  [[nodiscard]] std::string each_cell(
      const std::function<std::string(const std::string&, int)>& use) const {
    std::string result;
    for (int cell = 0; cell < quad_cells(); ++cell) {
      result += at_cell(text("index * {}u + {}u", quad_cells(), cell),
                        [&](const std::string& place) { return use(place, cell); });
      result += "\n  ";
    }
    return result;
  }

  [[nodiscard]] std::string load_quad() const {
    const auto copy_cell = [&](const std::string& place, int cell) {
      return text("cells{} = {};", part(cell), fetch(place));
    };
    const auto copy_slot = [](const std::string& slot) { return text("cells = {};", slot); };
    std::array<std::string, 4> lanes;
    for (int lane = 0; lane < 4; ++lane) {
      const std::string cell = "cells" + part(lane * quad_cells() / 4);
      lanes[lane] = is_narrow() ? extract(cell, text("{}u", lane * bits_ % 32)) : cell;
    }
    return text("var cells: {};\n  {}return vec4({});", atomic_ ? quad_type() : slot_type(),
                atomic_ ? each_cell(copy_cell) : at_slot("index", copy_slot) + "\n  ",
                gpu::comma_separated(lanes));
  }

  [[nodiscard]] std::string store_quad() const {
    std::vector<std::string> cells(quad_cells());
    for (int lane = 0; lane < 4; ++lane) {
      const std::string value = text("value[{}]", lane);
      std::string& cell = cells[lane * quad_cells() / 4];
      if (!cell.empty()) cell += " | ";
      cell += is_narrow() ? insert(value, text("{}u", lane * bits_ % 32)) : value;
    }
    if (atomic_) {
      return each_cell([&](const std::string& place, int at) { return assign(place, cells[at]); });
    }
    return at_slot("index", [&](const std::string& slot) {
      return assign(slot, gpu::call(slot_type(), cells));
    });
  }

  [[nodiscard]] std::string quad_type() const {
    return quad_cells() == 1 ? std::string(cell_) : text("vec{}<{}>", quad_cells(), cell_);
  }
  [[nodiscard]] std::string part(int cell) const {
    return quad_cells() == 1 ? "" : text("[{}]", cell);
  }

  [[nodiscard]] std::string accessor(const std::string& name, const ir::Instruction& access) const {
    const bool quad = access.lanes == 4;
    const std::string type = quad ? text("vec4<{}>", register_) : std::string(register_);
    if (access.op == Op::load) {
      return text("fn {}(index: u32) -> {} {{\n  {}\n}}\n", name, type,
                  quad ? load_quad() : load());
    }
    if (access.op == Op::store) {
      return text("fn {}(index: u32, value: {}) {{\n  {}\n}}\n", name, type,
                  quad ? store_quad() : store());
    }
    return text("fn {0}(index: u32, value: {1}) -> {1} {{\n  {2}\n}}\n", name, type,
                atomic(access));
  }

  ir::Memory memory_;
  std::size_t id_;
  int pages_;
  int bits_;
  std::string_view register_;
  std::string_view cell_;
  std::map<std::string, ir::Instruction> accessors_;
  bool stores_singly_ = false;
  bool atomic_ = false;
  int slot_cells_ = 1;
  std::int64_t page_slots_ = 0;
};

}  // namespace

std::string accessor_name(const ir::Instruction& access) {
  return text("{}{}_{}", access.op == Op::atomic ? atomic_function(access) : info(access.op).name,
              access.lanes == 4 ? "_quad" : "", access.immediate);
}

std::string declare_memories(const ir::Program& kernel, std::span<const int> pages,
                             const Target& target) {
  std::string source;
  auto next_pages = pages.begin();
  int binding = 1;
  for (std::size_t id = 0; id < kernel.memories.size(); ++id) {
    const int count = gpu::is_bound(kernel.memories[id]) ? *next_pages++ : 0;
    source += MemoryPrinter(kernel, id, count, target).source(binding);
    binding += count;
  }
  return source;
}

}  // namespace tercet::webgpu
