#include "tercet/sparse.hpp"

#include <nanobind/stl/string.h>

#include "define.hpp"
#include "foreign.hpp"
#include "tercet/printing.hpp"

namespace tercet::python {
namespace {

using sparse::Array;
using sparse::Format;

/// SciPy has a class for each format.
template <Format format>
struct ArrayOf : Array {
  explicit ArrayOf(Array array) : Array(std::move(array)) {}
};

template <class Work>
nb::typed<nb::object, Array> compute(const Work& work) {
  Array result = without_gil(work);
  if (result.format() == Format::csr) return nb::cast(ArrayOf<Format::csr>(std::move(result)));
  return nb::cast(ArrayOf<Format::csc>(std::move(result)));
}

/// The device of the first tensor in a nest of tuples.
std::optional<Device> device_within(nb::handle object) {
  if (const Tensor* tensor = as_tensor(object)) return tensor->device();
  if (!nb::isinstance<nb::tuple>(object)) return {};
  for (const nb::handle item : object) {
    if (const auto device = device_within(item)) return device;
  }
  return {};
}

/// Builds a matrix from whatever SciPy's constructors take.
class Constructor {
 public:
  Constructor(Format format, nb::handle shape, nb::handle dtype, nb::handle device)
      : format_(format),
        call_(format == Format::csr ? "csr_array" : "csc_array"),
        shape_(read_as<std::optional<Shape>>(call_, shape)),
        options_{read_as<std::optional<DType>>(call_, dtype),
                 read_as<std::optional<Device>>(call_, device)} {}

  Array build(nb::handle source) {
    if (nb::isinstance<nb::tuple>(source)) return from_tuple(nb::borrow<nb::tuple>(source));
    const Array result = nb::hasattr(source, "asformat") ? from_sparse(source) : from_dense(source);
    if (shape_ && *shape_ != result.shape()) {
      throw ValueError(call_.message("the matrix has shape " + to_string(result.shape()) +
                                     ", not " + to_string(*shape_)));
    }
    return result;
  }

 private:
  Array from_dense(nb::handle source) {
    const Tensor dense = copy_object(call_, source, options_);
    const ReleasedGil released;
    return format_ == Format::csr ? sparse::csr_array(dense) : sparse::csc_array(dense);
  }

  /// One of Tercet's or of SciPy's.
  Array from_sparse(nb::handle source) {
    const nb::object matrix = source.attr("asformat")(to_string(format_));
    return from_compressed(
        nb::make_tuple(matrix.attr("data"), matrix.attr("indices"), matrix.attr("indptr")),
        read_as<Shape>(call_, matrix.attr("shape")));
  }

  Array from_tuple(const nb::tuple& parts) {
    if (parts.size() == 3) return from_compressed(parts, shape_);
    if (parts.size() != 2 || PySequence_Check(parts[1].ptr()) == 0 ||
        PySequence_Size(parts[1].ptr()) != 2) {
      throw TypeError(
          call_.message("a tuple must be (data, indices, indptr) or (data, (row, col))"));
    }
    const Tensor data = read_data(parts);
    const Tensor row = read_indices(parts[1][0], data.device());
    const Tensor col = read_indices(parts[1][1], data.device());
    return without_gil([&] { return sparse::from_entries(format_, data, row, col, shape_); });
  }

  Array from_compressed(const nb::tuple& parts, const std::optional<Shape>& shape) {
    const Tensor data = read_data(parts);
    const Tensor indices = read_indices(parts[1], data.device());
    const Tensor indptr = read_indices(parts[2], data.device());
    const ReleasedGil released;
    return format_ == Format::csr ? sparse::csr_array(data, indices, indptr, shape)
                                  : sparse::csc_array(data, indices, indptr, shape);
  }

  Tensor read_data(const nb::tuple& parts) const {
    const auto device = options_.device ? options_.device : device_within(parts);
    return copy_object(call_, parts[0], {.dtype = options_.dtype, .device = device});
  }

  /// A tensor moves only if the caller named a device.
  Tensor read_indices(nb::handle object, Device device) const {
    const Tensor indices = indices_from(call_, object, device);
    return without_gil([&] { return asarray(indices, {.device = options_.device}); });
  }

  Format format_;
  Call call_;
  std::optional<Shape> shape_;
  CreateOptions options_;
};

template <Format format>
void bind_format(nb::module_& module, const char* name, const char* doc) {
  nb::class_<ArrayOf<format>, Array>(module, name, nb::is_final(), doc)
      .def(
          "__init__",
          [](ArrayOf<format>* self, nb::handle source, Argument<std::optional<Shape>> shape,
             Argument<std::optional<DType>> dtype, Argument<std::optional<Device>> device) {
            Constructor constructor(format, shape.object, dtype.object, device.object);
            new (self) ArrayOf<format>(constructor.build(source));
          },
          "arg1"_a, optional("shape"), optional("dtype"), nb::kw_only(), optional("device"),
          "From `(data, indices, indptr)`, `(data, (row, col))`, a dense array or a sparse one.\n\n"
          "It sorts the entries and sums those that repeat.");
}

void bind_properties(nb::class_<Array>& array) {
  const auto computed = [](Tensor (Array::*member)() const) {
    return [member](const Array& self) { return without_gil([&] { return (self.*member)(); }); };
  };
  array.def_prop_ro("shape", &Array::shape, "The numbers of rows and of columns.")
      .def_prop_ro(
          "ndim", [](const Array& self) { return self.shape().size(); }, "Always 2.")
      .def_prop_ro("dtype", &Array::dtype, "The type of the values.")
      .def_prop_ro("device", &Array::device, "Where the parts are.")
      .def_prop_ro("nnz", &Array::nnz, "The number of stored entries.")
      .def_prop_ro(
          "format", [](const Array& self) { return to_string(self.format()); }, "'csr' or 'csc'.")
      .def_prop_rw(
          "data", [](const Array& self) { return self.data().alias(); },
          [](const Array& self, const Tensor& values) {
            Tensor data = self.data().alias();
            without_gil([&] { data.update("data", values); });
          },
          "The stored values. A write to them changes the matrix.")
      .def_prop_ro(
          "indices", [](const Array& self) { return self.indices(); },
          "A copy of the column (or, for CSC, the row) of each stored entry.")
      .def_prop_ro(
          "indptr", [](const Array& self) { return self.indptr(); },
          "A copy of where each row (or column) starts among the stored entries.")
      .def_prop_ro("row", computed(&Array::row), "The row of each stored entry.")
      .def_prop_ro("col", computed(&Array::col), "The column of each stored entry.")
      .def("toarray", computed(&Array::toarray), "The matrix as a dense tensor.");
}

void bind_conversions(nb::class_<Array>& array) {
  const auto computed = [](Array (Array::*member)() const) {
    return [member](const Array& self) { return compute([&] { return (self.*member)(); }); };
  };
  array.def_prop_ro("T", computed(&Array::transpose), "The transpose, in the other format.")
      .def("transpose", computed(&Array::transpose), "The transpose, in the other format.")
      .def("tocsr", computed(&Array::tocsr), "The matrix with compressed rows.")
      .def("tocsc", computed(&Array::tocsc), "The matrix with compressed columns.")
      .def(
          "asformat",
          [](const Array& self, Argument<std::string> name) {
            const int format = read_choice(Call("asformat"), name.object, "format", {"csr", "csc"});
            return compute([&] { return self.asformat(static_cast<Format>(format)); });
          },
          "format"_a, "The matrix as 'csr' or 'csc'.")
      .def(
          "to_device",
          [](const Array& self, Argument<Device> argument) {
            const Device device = argument.get(Call("to_device"));
            return compute([&] { return self.to_device(device); });
          },
          "device"_a, "A copy on `device`.")
      .def(
          "with_data",
          [](const Array& self, Argument<Tensor> argument) {
            const Tensor& data = argument.get(Call("with_data"));
            return compute([&] { return self.with_data(data); });
          },
          "data"_a, "The same pattern with other values.")
      .def("__repr__", [](const Array& self) { return repr(self); })
      .def("__str__",
           [](const Array& self) { return without_gil([&] { return to_string(self); }); });
}

void bind_operators(nb::class_<Array>& array) {
  const auto add = [&](const char* name, Array (*op)(const Array&, const Array&), const char* doc) {
    array.def(
        name, [op](const Array& a, const Array& b) { return compute([&] { return op(a, b); }); },
        nb::is_operator(), doc);
  };
  add("__add__", sparse::operator+, "The sum, on the union of the two patterns.");
  add("__sub__", sparse::operator-, "The difference, on the union of the two patterns.");
  add("__mul__", sparse::operator*, "The elementwise product, on the entries that both store.");
  add("__truediv__", sparse::operator/,
      "The elementwise quotient, on the entries that both store.");
  array.def(
      "__matmul__",
      [](const Array& self, Argument<Tensor> x) {
        const Call call("@");
        return invoke<Gil::release>(call, sparse::matmul, self, x.get(call));
      },
      "The product with a dense vector or matrix.");
  array.attr("__array_ufunc__") = nb::none();
}

}  // namespace

void bind_sparse(nb::module_& module) {
  nb::module_ sparse = module.def_submodule("sparse", "Sparse matrices, under SciPy's names.");
  nb::class_<Array> array(sparse, "sparray",
                          "A sparse matrix on one device, with its entries sorted and unique.");
  bind_properties(array);
  bind_conversions(array);
  bind_operators(array);
  bind_format<Format::csr>(sparse, "csr_array", "A sparse matrix with compressed rows.");
  bind_format<Format::csc>(sparse, "csc_array", "A sparse matrix with compressed columns.");
  sparse.def(
      "issparse", [](nb::handle x) { return nb::isinstance<Array>(x); }, "x"_a.none(),
      "Whether `x` is one of Tercet's sparse matrices.");
}

}  // namespace tercet::python
