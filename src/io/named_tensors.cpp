#include "core/text.hpp"
#include "io/files.hpp"
#include "tercet/errors.hpp"
#include "tercet/io.hpp"

namespace tercet::io {

NamedTensors::NamedTensors(std::initializer_list<Entry> entries) {
  for (const auto& [name, tensor] : entries) set(name, tensor);
}

void NamedTensors::set(const std::string& name, Tensor tensor) {
  if (const auto found = places_.find(name); found != places_.end()) {
    entries_[found->second].second = std::move(tensor);
    return;
  }
  entries_.emplace_back(name, std::move(tensor));
  places_.emplace(name, entries_.size() - 1);
}

Tensor NamedTensors::at(const std::string& name) const {
  const auto found = places_.find(name);
  if (found == places_.end())
    throw ValueError(text("at: none of the {} tensors is named {}", size(), excerpt(name)));
  return entries_[found->second].second;
}

}  // namespace tercet::io
