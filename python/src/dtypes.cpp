// The dtype objects, and the other ways to name a dtype.
#include <array>

#include "define.hpp"

namespace tercet::python {
namespace {

struct DTypeObject {
  DType value;
};

std::array<nb::handle, all_dtypes.size()> dtype_objects;

std::optional<DType> dtype_named(nb::handle name) {
  if (!nb::isinstance<nb::str>(name)) return {};
  const std::string wanted = text_of(name);
  for (const DType dtype : all_dtypes) {
    if (to_string(dtype) == wanted) return dtype;
  }
  return {};
}

nb::str name_of(const DTypeObject& dtype) { return nb::str(to_string(dtype.value).c_str()); }

nb::object numpy_dtype_of(const DTypeObject& dtype) {
  // Importing ml_dtypes teaches NumPy the names of the floats that it lacks.
  if (is_real_floating(dtype.value) && dtype.value < float32 && dtype.value != float16) {
    nb::module_::import_("ml_dtypes");
  }
  return nb::module_::import_("numpy").attr("dtype")(name_of(dtype));
}

}  // namespace

nb::handle to_python(DType dtype) { return dtype_objects[static_cast<std::size_t>(dtype)]; }

std::optional<DType> try_dtype(nb::handle object) {
  for (const DType dtype : all_dtypes) {
    if (object.is(to_python(dtype))) return dtype;
  }
  if (nb::isinstance<nb::str>(object)) return dtype_named(object);
  if (!object.is_type()) return dtype_named(nb::getattr(object, "name", nb::none()));

  const auto* type = reinterpret_cast<PyTypeObject*>(object.ptr());
  if (type == &PyLong_Type) return int64;
  if (type == &PyFloat_Type) return float64;
  if (type == &PyComplex_Type) return complex128;
  const nb::object name = object.attr("__name__");
  // NumPy has two 64-bit integer types of each sign.
  if (name.equal(nb::str("longlong"))) return int64;
  if (name.equal(nb::str("ulonglong"))) return uint64;
  return dtype_named(name);
}

void bind_dtypes(nb::module_& module) {
  nb::class_<DTypeObject>(module, "DType", nb::is_final(),
                          "The type of a tensor's elements, such as `tercet.float32`.\n\n"
                          "Wherever a dtype is taken, so are its name, NumPy's dtype of that name\n"
                          "and Python's types of number. A dtype equals each of those.")
      .def_prop_ro("name", name_of, "NumPy's name for it.")
      .def_prop_ro(
          "itemsize", [](const DTypeObject& self) { return itemsize(self.value); },
          "The bytes that one element takes.")
      .def_prop_ro("__numpy_dtype__", numpy_dtype_of, "NumPy's dtype of the same name.")
      .def("__str__", name_of)
      .def("__repr__",
           [](const DTypeObject& self) { return nb::str("tercet.{}").format(name_of(self)); })
      .def("__reduce__", name_of)
      .def("__hash__", [](const DTypeObject& self) { return nb::hash(name_of(self)); })
      .def(
          "__eq__",
          [](const DTypeObject& self, nb::handle other) { return try_dtype(other) == self.value; },
          "other"_a.none());

  for (const DType dtype : all_dtypes) {
    const nb::handle object = nb::cast(DTypeObject{dtype}).release();
    dtype_objects[static_cast<std::size_t>(dtype)] = object;
    module.attr(to_string(dtype).c_str()) = object;
  }

  define<Gil::keep_if_small>(module, "promote_types", promote_types, "type1"_a, "type2"_a,
                             "The smallest dtype that holds the values of both, as in NumPy 2.");
}

}  // namespace tercet::python
