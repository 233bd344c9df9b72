#include "tercet/shape.hpp"

namespace tercet {

Shape Shape::filled(int count, std::int64_t value) {
  Shape shape;
  for (int axis = 0; axis < count; ++axis) shape.push_back(value);
  return shape;
}

void Shape::append(const Shape& values) {
  const int count = values.size();
  for (int axis = 0; axis < count; ++axis) push_back(values[axis]);
}

void Shape::insert(int axis, std::int64_t value) {
  push_back(value);
  std::rotate(begin() + axis, end() - 1, end());
}

void Shape::erase(int axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --size_;
}

void Shape::spill(const std::int64_t* values, int capacity) {
  capacity = std::max(capacity, local_capacity);
  auto grown = std::make_unique<std::int64_t[]>(static_cast<std::size_t>(capacity));
  std::copy_n(values, size_, grown.get());
  heap_ = std::move(grown);
  capacity_ = capacity;
}

std::string to_string(const Shape& shape) {
  std::string result = "(";
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis > 0) result += ", ";
    result += std::to_string(shape[axis]);
  }
  return result + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace tercet
