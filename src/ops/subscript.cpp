#include "ops/subscript.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "ops/support.hpp"
#include "tercet/errors.hpp"
#include "tercet/indexing.hpp"
#include "tercet/manipulation.hpp"

namespace tercet::ops {
namespace {

template <class T>
bool holds(const Index& index) {
  return std::holds_alternative<T>(index.value());
}

int axes_taken(const Index& index) {
  if (const auto* tensor = std::get_if<Tensor>(&index.value()))
    return tensor->dtype() == bool_ ? tensor->ndim() : 1;
  return holds<NewAxis>(index) || holds<Ellipsis>(index) ? 0 : 1;
}

class Parser {
 public:
  Parser(const Tensor& x, std::span<const Index> indices)
      : source_(layout_of(x)), device_(x.device()) {
    for (const Index& index : indices) spare_axes_ -= axes_taken(index);
    spare_axes_ += x.ndim();
    if (spare_axes_ < 0) {
      throw IndexError(text("index: the subscript takes {} axes of a tensor of shape {}",
                            x.ndim() - spare_axes_, x.shape()));
    }
    if (std::ranges::count_if(indices, holds<Ellipsis>) > 1)
      throw IndexError("index: a subscript can have only one ellipsis");
    result_.view.offset = source_.offset;

    // Beside tensors, integers pick too. Picks stay where they are if nothing comes between them.
    int runs = 0;
    bool in_run = false;
    for (const Index& index : indices) {
      const bool picks = holds<Tensor>(index) || holds<std::int64_t>(index);
      if (picks && !in_run) result_.place = ++runs == 1 ? result_.view.rank() : 0;
      in_run = picks;
      std::visit([this](const auto& entry) { read(entry); }, index.value());
    }
    keep(source_.rank() - axis_);
    check_shape("index", result_.view.shape);
  }

  Subscript take() && { return std::move(result_); }

 private:
  void add_axis(std::int64_t length, std::int64_t stride) {
    result_.view.shape.push_back(length);
    result_.view.strides.push_back(stride);
  }

  void keep(int count) {
    for (; count > 0; --count, ++axis_) add_axis(source_.shape[axis_], source_.strides[axis_]);
  }

  void read(NewAxis /*axis*/) { add_axis(1, 0); }
  void read(Ellipsis /*rest*/) { keep(spare_axes_); }

  void read(std::int64_t position) {
    const std::int64_t length = source_.shape[axis_];
    if (position < -length || position >= length) {
      throw IndexError(text("index: index {} is out of range for axis {} with length {}", position,
                            axis_, length));
    }
    result_.view.offset += (position < 0 ? position + length : position) * source_.strides[axis_++];
  }

  void read(const Slice& slice) {
    if (slice.step == 0) throw ValueError("index: a slice's step cannot be zero");
    const std::int64_t length = source_.shape[axis_];
    const std::int64_t step = std::clamp(slice.step, -length - 1, length + 1);
    const std::int64_t low = step > 0 ? 0 : -1;
    const std::int64_t high = low + length;
    const auto end = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
      return given ? std::clamp(*given < 0 ? *given + length : *given, low, high) : otherwise;
    };
    const std::int64_t start = end(slice.start, step > 0 ? low : high);
    const std::int64_t stop = end(slice.stop, step > 0 ? high : low);
    const std::int64_t count =
        std::max<std::int64_t>((stop - start + step + (step > 0 ? -1 : 1)) / step, 0);
    const std::int64_t stride = source_.strides[axis_++];
    if (count > 0) result_.view.offset += start * stride;
    add_axis(count, count > 1 ? stride * step : stride);
  }

  void read(const Tensor& tensor) {
    check_same_device("index", device_, tensor.device());
    if (tensor.dtype() == bool_) {
      read_mask(tensor);
    } else if (is_integer(tensor.dtype())) {
      pick(tensor);
      keep(1);
    } else {
      throw IndexError(
          text("index: a tensor in a subscript has to hold integers or booleans, not {}",
               tensor.dtype()));
    }
  }

  void read_mask(const Tensor& mask) {
    const Shape covered = source_.shape.slice(axis_, axis_ + mask.ndim());
    if (mask.shape() != covered) {
      throw IndexError(text("index: a mask of shape {} does not match the lengths {} from axis {}",
                            mask.shape(), covered, axis_));
    }
    if (mask.ndim() == 0) {
      pick(nonzero(reshape(mask, {1})).front());
      read(newaxis);
      return;
    }
    for (const Tensor& positions : nonzero(mask)) {
      pick(positions);
      keep(1);
    }
  }

  void pick(const Tensor& indices) {
    result_.picks.push_back({.indices = indices, .axis = result_.view.rank(), .named_axis = axis_});
  }

  Layout source_;
  Device device_;
  int axis_ = 0;        ///< The next of the source.
  int spare_axes_ = 0;  ///< Those that the subscript does not name.
  Subscript result_;
};

}  // namespace

Subscript parse_subscript(const Tensor& x, std::span<const Index> indices) {
  return Parser(x, indices).take();
}

}  // namespace tercet::ops
