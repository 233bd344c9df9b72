#include "backends/cpu/fused/chain.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "backends/cpu/fused/folding.hpp"
#include "backends/cpu/fused/frame.hpp"
#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/fused/machine_code.hpp"
#include "backends/cpu/fused/prefetcher.hpp"

namespace tercet::cpu {

struct Chain::Variant {
  ChainPattern pattern;
  MachineCode code;
  const Variant* next;
};

/// Threads that meet a new pattern together may each add its code, which is the same.
const MachineCode& code_for(const Chain& chain, ChainPattern pattern) {
  const Chain::Variant* const latest = chain.variants.load(std::memory_order_acquire);
  for (const Chain::Variant* variant = latest; variant != nullptr; variant = variant->next) {
    if (variant->pattern == pattern) return variant->code;
  }
  auto* added = new Chain::Variant{pattern, generate(chain, pattern), latest};
  while (!chain.variants.compare_exchange_weak(added->next, added)) {
  }
  return added->code;
}

void run_lanes(const MachineCode& code, std::uint64_t* ports, int first, int last,
               Prefetcher* prefetcher) {
  while (first < last) {
    if (prefetcher == nullptr || prefetcher->is_done()) return code(ports, first, last);
    const auto [ahead, pace, blocks] = prefetcher->delegate((last - first) / block_lanes);
    code(ports, first, first + (blocks * block_lanes), ahead, pace);
    first += blocks * block_lanes;
  }
}

namespace {

/// The elements of a chain's only output, if it is aimed at them. Its code can write whole blocks
/// of those, and has to start at a cache line if it streams.
struct RaggedRun {
  RaggedRun(const Chain& chain, const Frame& frame) : count(frame.tile.count), last(count) {
    if (chain.outputs.size() != 1) return;
    const Chain::Port& output = chain.outputs.front();
    const Register& result = frame.registers[output.index];
    if (!output.operand || !result.is_aimed()) return;
    elements = result.room;
    spare = result.own_room();
    shift = std::countr_zero(static_cast<unsigned>(itemsize(*output.operand)));
    if (frame.streams)
      first = static_cast<int>(-reinterpret_cast<std::uintptr_t>(elements) % cache_line) >> shift;
    last -= (count - first) % block_lanes;
  }

  [[nodiscard]] bool has_ends() const { return first > 0 || last < count; }

  /// The ends are computed first and written last, since the output may replace an input.
  void compute_ends(const Chain& chain, ChainPattern pattern, std::uint64_t* ports) const {
    for (int at = last << shift; at < (count << shift) + cache_line; at += cache_line) {
      __builtin_prefetch(elements + std::min(at, (count << shift) - 1));
    }
    pattern.streams = false;
    pattern.direct_outputs = shift < 2 ? 1 : 0;
    const MachineCode& code = code_for(chain, pattern);
    std::uint64_t& port = ports[chain.inputs.size()];
    port = reinterpret_cast<std::uintptr_t>(spare);
    if (first > 0) code(ports, 0, block_lanes);
    if (last < count) code(ports, count - block_lanes, count);
    port = reinterpret_cast<std::uintptr_t>(elements);
  }

  void write_ends() const {
    std::memcpy(elements, spare, first << shift);
    std::memcpy(elements + (last << shift), spare + (last << shift), (count - last) << shift);
  }

  std::byte* elements = nullptr;
  std::byte* spare = nullptr;
  int shift = 0;  ///< From elements to bytes.
  int count;
  int first = 0;  ///< Of the whole blocks.
  int last;
};

/// Writes every lane of the outputs, and gives the code that it ran.
const MachineCode& run_plainly(const Chain& chain, const ChainPattern& pattern,
                               std::uint64_t* ports, const Frame& frame) {
  const MachineCode& code = code_for(chain, pattern);
  if (const RaggedRun run(chain, frame); run.has_ends() && !code.gives_scalar.front()) {
    run.compute_ends(chain, pattern, ports);
    run_lanes(code, ports, run.first, run.last, frame.prefetcher);
    run.write_ends();
  } else {
    run_lanes(code, ports, 0, frame.tile.lanes, pattern.lanes == 0 ? nullptr : frame.prefetcher);
  }
  return code;
}

}  // namespace

Chain::~Chain() {
  for (const Variant* variant = variants; variant != nullptr;) {
    delete std::exchange(variant, variant->next);
  }
}

void UnmapCode::operator()(void* pages) const { munmap(pages, bytes); }

CodePages make_executable(std::span<const std::uint8_t> code) {
  void* mapping =
      mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  CodePages pages(mapping, {code.size()});
  std::memcpy(mapping, code.data(), code.size());
  if (mprotect(mapping, code.size(), PROT_READ | PROT_EXEC) != 0) pages.reset();
  return pages;
}

bool has_chains() {
  static const bool has = [] {
    const char* setting = std::getenv("TERCET_CPU_JIT");
    if (setting != nullptr && std::string_view(setting) == "0") return false;
    constexpr std::array<std::uint8_t, 1> trial{};
    return can_generate() && make_executable(trial) != nullptr;
  }();
  return has;
}

const Step* run_chain(const Step* step, Frame& frame) {
  const Chain& chain = *frame.routine.chains[step->immediate];
  ChainPorts ports;
  std::size_t count = 0;
  ChainPattern pattern{.streams = frame.streams,
                       .looks_ahead = frame.looks_ahead && !chain.terms.empty()};
  for (const Chain::Port& input : chain.inputs) {
    const Register& source = frame.registers[input.index];
    pattern.lanes |= static_cast<std::uint64_t>(source.stride) << count;
    if (input.operand && !source.is_scalar() && source.data != source.room) {
      pattern.direct_inputs |= std::uint64_t{1} << count;
    }
    ports[count++] = source.is_scalar() ? *source.as<std::uint64_t>()
                                        : reinterpret_cast<std::uintptr_t>(source.data);
  }
  for (const Chain::Port& output : chain.outputs) {
    const Register& result = frame.registers[output.index];
    if (output.operand && result.is_aimed() && (frame.streams || itemsize(*output.operand) < 4)) {
      pattern.direct_outputs |= std::uint64_t{1} << (count - chain.inputs.size());
    }
    ports[count++] = reinterpret_cast<std::uintptr_t>(result.room);
  }

  const MachineCode* folding = try_to_fold(chain, pattern, ports.data(), frame);
  const MachineCode& code =
      folding != nullptr ? *folding : run_plainly(chain, pattern, ports.data(), frame);

  for (std::size_t i = 0; i < chain.outputs.size(); ++i) {
    Register& result = frame.registers[chain.outputs[i].index];
    if (code.gives_scalar[i]) {
      set_scalar(result, ports[chain.inputs.size() + i], chain.outputs[i].bits);
    } else {
      result.refer_to(result.room);
    }
  }
  return step + 1 + (folding != nullptr ? chain.terms.size() : 0);
}

}  // namespace tercet::cpu
