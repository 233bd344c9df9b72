#include "backends/cpu/fused/folding.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/fused/kernels.hpp"

namespace tercet::cpu {

std::byte* PartialTotals::address(std::size_t terms, int lane) const {
  const std::size_t room = frame_.capacity * sizeof(std::uint64_t) / max_chain_terms;
  return frame_.spares[0] + (terms * room) + (lane * output(terms).bits / 8);
}

void PartialTotals::fold(int first, int last) {
  std::uint64_t* ports = ports_ + chain_.inputs.size() + chain_.outputs.size();
  constexpr int most_terms_of_a_total = 64;
  const int stretch = std::min(folded_stretch, most_terms_of_a_total * code_.partial_lanes);
  for (; first < last; first += stretch, lanes_ += code_.partial_lanes) {
    for (std::size_t terms = 0; terms < chain_.terms.size(); ++terms)
      ports[terms] = reinterpret_cast<std::uintptr_t>(address(terms, lanes_));
    ports[chain_.terms.size()] = 0;
    run_lanes(code_, ports_, first, std::min(first + stretch, last), frame_.prefetcher);
  }
}

void PartialTotals::take(int first, int count) {
  for (std::size_t terms = 0; terms < chain_.terms.size(); ++terms) {
    const int size = output(terms).bits / 8;
    const std::byte* lanes = frame_.registers[output(terms).index].room;
    std::memcpy(address(terms, lanes_), lanes + (first * size), std::size_t{1} * count * size);
  }
  lanes_ += count;
}

void PartialTotals::add_to_totals() const {
  const int rows = frame_.tile.layout.rows;
  for (std::size_t terms = 0; terms < chain_.terms.size(); ++terms) {
    cpu::add_to_totals(frame_, chain_.terms[terms].reduction, address(terms, 0),
                       {.rows = rows, .run = lanes_ / rows});
  }
}

const MachineCode* try_to_fold(const Chain& chain, const ChainPattern& pattern,
                               std::uint64_t* ports, Frame& frame) {
  const RowLayout layout = frame.tile.layout;
  // A shorter row does not repay a call of the code for itself.
  if (chain.terms.empty() || layout.slabs > 1 || layout.run < folded_stretch) return nullptr;
  const int ragged = layout.run % block_lanes;
  const int whole = layout.run - ragged;
  // Equal rows have to get equal totals, so a ragged one is folded only if no tile holds two.
  if (ragged > 0 && 2 * layout.run <= frame.capacity) return nullptr;
  const MachineCode& code = code_for(chain, pattern.folding());
  if (code.partial_lanes == 0) return nullptr;

  PartialTotals partials(chain, code, ports, frame);
  for (int first = 0; first < frame.tile.count; first += layout.run)
    partials.fold(first, first + whole);
  if (ragged > 0) {
    code_for(chain, pattern)(ports, whole, whole + block_lanes);
    partials.take(whole, ragged);
  }
  partials.add_to_totals();
  return &code;
}

}  // namespace tercet::cpu
