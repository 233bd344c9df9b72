// Values: the immutable nodes of the graph.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backends/backend.hpp"
#include "core/elements.hpp"
#include "core/quick_mutex.hpp"
#include "core/recycled.hpp"
#include "graph/faults.hpp"
#include "graph/primitive.hpp"
#include "graph/reader_list.hpp"

namespace tercet::graph {

/// A flat run of elements that never changes: the result of a call, in row-major order.
using Value = std::shared_ptr<Node>;

/// Some of a value's elements.
struct View {
  Value value = {};
  Layout layout = {};

  /// Whether it is every element, in order.
  [[nodiscard]] bool is_whole() const;
};

using Views = RecycledVector<View>;

/// A primitive with its arguments.
struct Call {
  const Primitive* primitive = nullptr;
  /// The public function that errors name.
  const char* function = "";
  Backend* backend = nullptr;
  DType dtype = float32;
  Shape shape = {};
  /// Those of a fusable primitive have the call's shape, and then a reduction's reduced axes.
  Views inputs = {};
  Shape parameters = {};
  /// A constant's number, as an element of `wide_dtype(dtype)`.
  ElementBits bits = {};

  [[nodiscard]] std::int64_t size() const { return shape.product(); }
  [[nodiscard]] std::int64_t bytes() const { return size() * itemsize(dtype); }
};

/// An upper bound on the pending work that ends in a node; see `bounds.hpp`.
struct Extent {
  std::int64_t weight = 0;
  std::int64_t begun_at = 0;    ///< The device's recorded weight before the oldest of that work.
  std::int64_t terms = 0;       ///< Of its largest reduction.
  std::uint32_t signature = 0;  ///< A hash of the last few operations.
};

/// A call, and its elements once they are computed. It then lets go of its inputs.
struct Node : Call {
  explicit Node(Call&& call) : Call(std::move(call)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  /// Once this holds, `buffer` and `faults` are final and can be read without the lock.
  [[nodiscard]] bool is_stored() const { return stored.load(std::memory_order_acquire); }

  /// Whether a kernel has it without work or memory.
  [[nodiscard]] bool is_free() const {
    return (primitive->kind == Kind::constant || primitive->kind == Kind::position) && !is_stored();
  }

  [[nodiscard]] bool is_shared_outside() const {
    return is_stored() && buffer->is_shared_outside();
  }

  std::atomic<bool> stored = false;
  BufferPtr buffer;
  Faults faults;
  std::atomic<int> slots = 0;  ///< How many hold it.
  /// It has to be computed before the public function that recorded it returns.
  bool urgent = false;

  // These, and `inputs`, are guarded by the lock of the device's graph.
  ReaderList readers;  ///< Some may be stored by now.
  Extent extent;
  int times_computed = 0;
  int place = -1;  ///< Its place in the walk that is under way.
};

/// A value over elements that have been computed. `array` is contiguous from offset 0.
[[nodiscard]] Value stored_value(Backend& backend, Array array, Faults faults = {});

/// All of `value`, in its own shape.
[[nodiscard]] View whole(Value value);

/// What the values of one device share.
struct Graph {
  /// Held to link, walk or store nodes; never while a kernel runs. No last reference to a node is
  /// dropped under it, since freeing outside memory runs outside code.
  QuickMutex mutex;
  std::int64_t recorded_weight = 0;
  /// Stored values that no slot holds, each with its bytes, and the total. Some may be gone.
  std::vector<std::pair<std::weak_ptr<Node>, std::int64_t>> orphans;
  std::atomic<std::int64_t> orphan_bytes = 0;
};

[[nodiscard]] Graph& graph_of(const Backend& backend);

}  // namespace tercet::graph
