// The operators and subscripts of a tensor. They are slots of its type, which spares each use a
// method lookup and nanobind's dispatch.
#include <vector>

#include "foreign.hpp"
#include "gil.hpp"
#include "tercet/elementwise.hpp"
#include "tercet/manipulation.hpp"
#include "tercet/matmul.hpp"

namespace tercet::python {
namespace {

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensor (*)(const Operand&, const Operand&);

struct Operator {
  const char* symbol;
  const char* in_place_symbol;
  Binary function;
};

/// No exception may leave a slot.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

template <class Work>
auto record(const Call& call, const Work& work) {
  const ReleasedGil released(!call.small);
  return work();
}

template <class Work>
nb::object record_result(const Call& call, const Work& work) {
  return new_tensor([&] { return record(call, work); });
}

/// Unset if the other side's own method should be tried. An array of another library is an error
/// instead: its method would copy the tensor to the host, and `==` would compare identities.
std::optional<OperandValue> side(const Call& call, nb::handle object) {
  auto operand = try_operand(call, object);
  if (!operand && is_array_like(object) && !nb::inst_check(object)) {
    call.refuse(object, "a tensor or a number");
  }
  return operand;
}

PyObject* apply(const char* symbol, Binary function, nb::handle left, nb::handle right) noexcept {
  return guarded([&]() -> nb::object {
    const Call call(symbol, {left, right});
    const auto x1 = side(call, left);
    const auto x2 = side(call, right);
    if (!x1 || !x2) return nb::not_implemented();
    return record_result(call, [&] { return function(*x1, *x2); });
  });
}

PyObject* apply_in_place(const Operator& op, nb::handle self, nb::handle right) noexcept {
  return guarded([&]() -> nb::object {
    const Call call(op.in_place_symbol, {self, right});
    const auto x2 = side(call, right);
    if (!x2) return nb::not_implemented();
    Tensor& x1 = *as_tensor(self);
    record(call, [&] { x1.update(op.in_place_symbol, op.function(x1, *x2)); });
    return nb::borrow(self);
  });
}

Tensor matrix_product(const Operand& x1, const Operand& x2) {
  if (x1.tensor() == nullptr || x2.tensor() == nullptr) {
    throw ValueError("matmul: a number has no axes; scale with * instead");
  }
  return matmul(*x1.tensor(), *x2.tensor());
}

constexpr Operator plus = {"+", "+=", add};
constexpr Operator minus = {"-", "-=", subtract};
constexpr Operator times = {"*", "*=", multiply};
constexpr Operator over = {"/", "/=", divide};
constexpr Operator floor_over = {"//", "//=", floor_divide};
constexpr Operator modulo = {"%", "%=", remainder};
constexpr Operator power = {"**", "**=", pow};
constexpr Operator at = {"@", "@=", matrix_product};
constexpr Operator bit_and = {"&", "&=", bitwise_and};
constexpr Operator bit_or = {"|", "|=", bitwise_or};
constexpr Operator bit_xor = {"^", "^=", bitwise_xor};
constexpr Operator shift_left = {"<<", "<<=", bitwise_left_shift};
constexpr Operator shift_right = {">>", ">>=", bitwise_right_shift};

template <const Operator& op>
PyObject* binary(PyObject* left, PyObject* right) {
  return apply(op.symbol, op.function, left, right);
}

template <const Operator& op>
PyObject* in_place(PyObject* self, PyObject* right) {
  return apply_in_place(op, self, right);
}

template <binaryfunc function>
PyObject* without_modulus(PyObject* left, PyObject* right, PyObject* modulus) {
  return modulus == Py_None ? function(left, right) : Py_NewRef(Py_NotImplemented);
}

template <Unary function>
PyObject* unary(PyObject* self) {
  return guarded([&] {
    const Call call("", {self});
    return record_result(call, [&] { return function(*call.first); });
  });
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  switch (relation) {
    case Py_LT: return apply("<", less, self, other);
    case Py_LE: return apply("<=", less_equal, self, other);
    case Py_EQ: return apply("==", equal, self, other);
    case Py_NE: return apply("!=", not_equal, self, other);
    case Py_GT: return apply(">", greater, self, other);
    default: return apply(">=", greater_equal, self, other);
  }
}

Index read_index(const Call& call, nb::handle object) {
  if (const Tensor* positions = as_tensor(object)) return positions->alias();
  if (object.is_none()) return newaxis;
  if (object.ptr() == Py_Ellipsis) return ellipsis;
  if (PySlice_Check(object.ptr())) {
    std::array<Py_ssize_t, 3> parts{};
    auto& [start, stop, step] = parts;
    if (PySlice_Unpack(object.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
    return Slice{start, stop, step};
  }
  const bool is_flag = PyBool_Check(object.ptr()) ||
                       (!PyLong_Check(object.ptr()) && dtype_of_number(object) == bool_);
  if (!is_flag && PyIndex_Check(object.ptr()) != 0 && PySequence_Check(object.ptr()) == 0) {
    const Py_ssize_t position = PyNumber_AsSsize_t(object.ptr(), PyExc_IndexError);
    if (position == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return position;
  }
  try {
    if (is_flag || is_array_like(object)) return indices_from(call, object, call.first->device());
  } catch (const TypeError& error) {
    throw IndexError(error.what());
  }
  throw IndexError(call.message(
      std::string("expected integers, slices, None, ... or arrays of integers or booleans, got ") +
      nb::inst_name(object).c_str()));
}

std::vector<Index> read_subscript(const Call& call, nb::handle key) {
  std::vector<Index> indices;
  if (!PyTuple_Check(key.ptr())) {
    indices.push_back(read_index(call, key));
    return indices;
  }
  indices.reserve(nb::len(key));
  for (const nb::handle item : nb::borrow<nb::tuple>(key))
    indices.push_back(read_index(call, item));
  return indices;
}

template <class Kind>
int count_of(const std::vector<Index>& indices) {
  return static_cast<int>(std::ranges::count_if(
      indices, [](const Index& index) { return std::holds_alternative<Kind>(index.value()); }));
}

PyObject* get_item(PyObject* self, PyObject* key) {
  return guarded([&] {
    Tensor& x = *as_tensor(self);
    const std::vector<Index> indices = read_subscript(Call("index", {self}), key);
    // NumPy gives a single element as a number, which later writes leave alone.
    const bool is_element =
        std::ssize(indices) == x.ndim() && count_of<std::int64_t>(indices) == x.ndim();
    const auto select = [&] {
      const ReleasedGil released(count_of<Tensor>(indices) > 0);
      Tensor part = x[indices].alias();
      if (is_element) return reshape(part, {}, {.copy = true});
      return part;
    };
    return new_tensor(select);
  });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) try {
  if (value == nullptr) throw TypeError("a tensor's elements cannot be deleted");
  Tensor& x = *as_tensor(self);
  const Call call("assignment", {self});
  const std::vector<Index> indices = read_subscript(call, key);
  auto source = try_operand(call, value);
  if (!source) source = {copy_object(call, value, {.dtype = x.dtype(), .device = x.device()})};
  without_gil([&] { x[indices] = *source; });
  return 0;
} catch (...) {
  set_python_error();
  return -1;
}

PyObject* refuse_construction(PyTypeObject* /*type*/, PyObject* /*args*/, PyObject* /*keywords*/) {
  PyErr_SetString(PyExc_TypeError, "Tensor: make one with tercet.asarray(), zeros() or the like");
  return nullptr;
}

template <class Function>
PyType_Slot slot(int number, Function* function) {
  return {number, reinterpret_cast<void*>(function)};
}

}  // namespace

const PyType_Slot* operator_slots() {
  static const std::array slots = {
      slot(Py_nb_add, binary<plus>),
      slot(Py_nb_subtract, binary<minus>),
      slot(Py_nb_multiply, binary<times>),
      slot(Py_nb_true_divide, binary<over>),
      slot(Py_nb_floor_divide, binary<floor_over>),
      slot(Py_nb_remainder, binary<modulo>),
      slot(Py_nb_power, without_modulus<binary<power>>),
      slot(Py_nb_matrix_multiply, binary<at>),
      slot(Py_nb_and, binary<bit_and>),
      slot(Py_nb_or, binary<bit_or>),
      slot(Py_nb_xor, binary<bit_xor>),
      slot(Py_nb_lshift, binary<shift_left>),
      slot(Py_nb_rshift, binary<shift_right>),
      slot(Py_nb_inplace_add, in_place<plus>),
      slot(Py_nb_inplace_subtract, in_place<minus>),
      slot(Py_nb_inplace_multiply, in_place<times>),
      slot(Py_nb_inplace_true_divide, in_place<over>),
      slot(Py_nb_inplace_floor_divide, in_place<floor_over>),
      slot(Py_nb_inplace_remainder, in_place<modulo>),
      slot(Py_nb_inplace_power, without_modulus<in_place<power>>),
      slot(Py_nb_inplace_matrix_multiply, in_place<at>),
      slot(Py_nb_inplace_and, in_place<bit_and>),
      slot(Py_nb_inplace_or, in_place<bit_or>),
      slot(Py_nb_inplace_xor, in_place<bit_xor>),
      slot(Py_nb_inplace_lshift, in_place<shift_left>),
      slot(Py_nb_inplace_rshift, in_place<shift_right>),
      slot(Py_nb_negative, unary<negative>),
      slot(Py_nb_positive, unary<positive>),
      slot(Py_nb_absolute, unary<abs>),
      slot(Py_nb_invert, unary<bitwise_invert>),
      slot(Py_tp_richcompare, compare),
      slot(Py_mp_subscript, get_item),
      slot(Py_mp_ass_subscript, set_item),
      slot(Py_tp_new, refuse_construction),
      PyType_Slot{},
  };
  return slots.data();
}

}  // namespace tercet::python
