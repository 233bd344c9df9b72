// Pointing a chain at each line of a tile in turn, in place of the steps that bring it values.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "backends/cpu/fused/frame.hpp"
#include "backends/cpu/fused/kernels.hpp"
#include "backends/cpu/fused/machine_code.hpp"

namespace tercet::cpu {

[[nodiscard]] bool is_load(const Step& step);
[[nodiscard]] bool is_expansion(const Step& step);

/// Whether `step` loads what a chain can read where it lies along `axis`: elements side by side, or
/// one wide element.
[[nodiscard]] bool loads_in_place(const Step& step, const Launch& launch, int axis);

class LinePorts {
 public:
  /// Each of the `steps` before the chain `loads_in_place`, expands or aims.
  LinePorts(const Chain& chain, std::span<const Step> steps, const Frame& frame, LineAxes axes);

  [[nodiscard]] const ChainPattern& pattern() const { return pattern_; }
  [[nodiscard]] std::uint64_t* data() { return ports_.data(); }

  void move_to(int line) {
    for (const Source& source : std::span(sources_).first(source_count_)) {
      const std::byte* first = source.first + (line * source.pitch);
      std::uint64_t& port = ports_[source.port];
      switch (source.scalar_bits) {
        case 0: port = reinterpret_cast<std::uintptr_t>(first); break;
        case 32: port = repeated(read<std::uint32_t>(first), 32); break;
        default: port = read<std::uint64_t>(first);
      }
    }
  }

  /// Has a line's first results written to this `lane` of the outputs' registers. It may be
  /// negative.
  void aim_outputs(int lane) {
    std::uint64_t* port = ports_.data() + chain_.inputs.size();
    for (const Chain::Port& output : chain_.outputs) {
      *port++ = reinterpret_cast<std::uintptr_t>(frame_.registers[output.index].write_lanes()) +
                (lane * output.bits / 8);
    }
  }

 private:
  /// Where the values of a port are.
  struct Source {
    const std::byte* first;
    std::int64_t pitch;  ///< The bytes from one line's to the next's.
    int port;
    int scalar_bits;  ///< 0 if they are lanes.
  };

  template <class T>
  static T read(const std::byte* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  void connect_operand(int port, const Step& load, LineAxes axes);
  void connect_register(int port, const Register& values, int bits);

  const Chain& chain_;
  const Frame& frame_;
  ChainPattern pattern_;
  ChainPorts ports_;
  std::array<Source, max_chain_inputs> sources_;
  int source_count_ = 0;
};

}  // namespace tercet::cpu
