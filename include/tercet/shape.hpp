// Shapes, strides and choices of axes.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace tercet {

/// The most axes that a tensor can have.
inline constexpr int max_rank = 32;

/// One 64-bit integer for each axis: lengths, strides or axis numbers. Short ones do not allocate.
class Shape {
 public:
  /// The type of an entry.
  using value_type = std::int64_t;

  // With the default, GCC clears all of a struct that holds shapes by a slow string instruction.
  Shape() noexcept {}  // NOLINT(modernize-use-equals-default)
  /// From a list, a range or another shape.
  Shape(std::initializer_list<std::int64_t> values) : Shape(values.begin(), values.end()) {}
  template <std::input_iterator Iterator>
  Shape(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<std::int64_t>(*first));
  }
  Shape(const Shape& other) : local_(other.local_), size_(other.size_), capacity_(other.capacity_) {
    if (other.heap_) spill(other.begin(), size_);
  }
  Shape(Shape&& other) noexcept
      : local_(other.local_),
        heap_(std::move(other.heap_)),
        size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, local_capacity)) {}
  Shape& operator=(const Shape& other) {
    if (this == &other) return *this;
    if (heap_ || other.heap_) return *this = Shape(other);
    local_ = other.local_;
    size_ = other.size_;
    capacity_ = other.capacity_;
    return *this;
  }
  Shape& operator=(Shape&& other) noexcept {
    local_ = other.local_;
    heap_ = std::move(other.heap_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, local_capacity);
    return *this;
  }
  ~Shape() = default;

  /// `count` copies of `value`.
  [[nodiscard]] static Shape filled(int count, std::int64_t value);

  /// As for `std::vector`.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::int64_t* begin() { return heap_ ? heap_.get() : local_.data(); }
  [[nodiscard]] const std::int64_t* begin() const { return heap_ ? heap_.get() : local_.data(); }
  [[nodiscard]] std::int64_t* end() { return begin() + size_; }
  [[nodiscard]] const std::int64_t* end() const { return begin() + size_; }
  std::int64_t& operator[](std::int64_t axis) { return begin()[axis]; }
  std::int64_t operator[](std::int64_t axis) const { return begin()[axis]; }
  [[nodiscard]] std::int64_t& back() { return end()[-1]; }
  [[nodiscard]] std::int64_t back() const { return end()[-1]; }

  /// Adds entries at the end or before an axis, or takes one out.
  void push_back(std::int64_t value) {
    if (size_ == capacity_) spill(begin(), 2 * capacity_);
    begin()[size_++] = value;
  }
  void append(const Shape& values);
  void insert(int axis, std::int64_t value);
  void erase(int axis);

  /// The entries from `first` up to `last`.
  [[nodiscard]] Shape slice(int first, int last) const { return {begin() + first, begin() + last}; }

  /// The product of the entries: the number of elements, for a shape.
  [[nodiscard]] std::int64_t product() const {
    std::int64_t result = 1;
    for (const std::int64_t length : *this) result *= length;
    return result;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    // With a predicate this is a loop in place, which beats a call to memcmp on so few numbers.
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](auto x, auto y) { return x == y; });
  }

 private:
  static constexpr int local_capacity = 4;

  void spill(const std::int64_t* values, int capacity);

  std::array<std::int64_t, local_capacity> local_{};
  std::unique_ptr<std::int64_t[]> heap_;
  int size_ = 0;
  int capacity_ = local_capacity;
};

/// As Python writes a tuple: "(2, 3)", "(4,)" or "()".
[[nodiscard]] std::string to_string(const Shape& shape);

/// One axis, several, or all of them. -1 is the last.
class Axes {
 public:
  /// One axis or several.
  Axes(int axis) : chosen_(Shape{axis}) {}
  Axes(std::initializer_list<std::int64_t> axes) : chosen_(Shape(axes)) {}
  Axes(Shape axes) : chosen_(std::move(axes)) {}

  /// Every axis.
  [[nodiscard]] static Axes all() { return Axes(std::nullopt); }

  /// The axes as they were given; unset for all of them.
  [[nodiscard]] const std::optional<Shape>& chosen() const { return chosen_; }

 private:
  explicit Axes(std::nullopt_t /*all*/) {}

  std::optional<Shape> chosen_;
};

}  // namespace tercet
