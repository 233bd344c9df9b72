#include "tercet/device.hpp"

#include <charconv>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet {
namespace {

constexpr std::array<std::string_view, 3> kind_names = {"cpu", "cuda", "webgpu"};

}  // namespace

Device::Device(std::string_view name) : Device() {
  const std::size_t colon = name.find(':');
  const auto* kind = std::ranges::find(kind_names, name.substr(0, colon));
  bool valid = kind != kind_names.end();
  if (colon != std::string_view::npos) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + colon + 1, end, index_);
    valid = valid && parsed.ec == std::errc{} && parsed.ptr == end && index_ >= 0;
  }
  if (!valid) {
    throw DeviceError(
        text("'{}' is not a device; use 'cpu', 'cuda' or 'webgpu', with an optional ':n'", name));
  }
  kind_ = static_cast<DeviceKind>(kind - kind_names.begin());
}

std::string to_string(DeviceKind kind) {
  return std::string(kind_names[static_cast<std::size_t>(kind)]);
}

std::string to_string(Device device) {
  return device == Device() ? "cpu" : text("{}:{}", to_string(device.kind()), device.index());
}

}  // namespace tercet
