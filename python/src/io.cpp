#include "tercet/io.hpp"

#include "define.hpp"

namespace tercet::python {

using std::filesystem::path;

template <>
inline constexpr auto annotation<path> = const_name("str | bytes | os.PathLike[str]");
template <>
inline constexpr auto annotation<char> = const_name("str");

path read(const Call& /*call*/, nb::handle object, As<path> /*tag*/) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(object.ptr(), static_cast<void*>(&encoded)) == 0) {
    throw nb::python_error();
  }
  return nb::steal<nb::bytes>(encoded).c_str();
}

char read(const Call& call, nb::handle object, As<char> /*tag*/) {
  const auto given = read_as<std::string>(call, object);
  if (given.size() != 1) {
    throw TypeError(call.message("expected one ASCII character, got '" + given + "'"));
  }
  return given.front();
}

namespace {

Tensor load_text(const path& file, std::optional<DType> dtype, std::optional<char> delimiter,
                 std::int64_t skiprows, const std::optional<Shape>& usecols, int ndmin,
                 std::optional<char> decimal, std::optional<Device> device) {
  io::LoadtxtOptions options = {.delimiter = delimiter,
                                .skiprows = skiprows,
                                .dtype = dtype,
                                .device = device,
                                .decimal = decimal,
                                .ndmin = ndmin};
  if (usecols) options.usecols.emplace(usecols->begin(), usecols->end());
  return io::loadtxt(file, options);
}

}  // namespace

void bind_io(nb::module_& module) {
  const nb::module_ io = module.def_submodule("io", "Reading and writing files.");
  define(
      io, "load",
      +[](const path& file, std::optional<Device> device) { return io::load(file, {device}); },
      "file"_a, nb::kw_only(), optional("device"),
      "Reads a NumPy .npy file of any version, in either order of axes and of bytes.\n\n"
      "It never unpickles: a file of objects, records or text raises ValueError.");
  define(io, "save", io::save, "file"_a, "arr"_a,
         "Writes a .npy file at exactly this path. A failure leaves an older file whole.");
  define(io, "loadtxt", load_text, "fname"_a, optional("dtype"), nb::kw_only(),
         optional("delimiter"), "skiprows"_a = 0, optional("usecols"), "ndmin"_a = 0,
         optional("decimal"), optional("device"),
         "Reads a table of numbers from UTF-8 text, which may be gzipped.\n\n"
         "Without a `delimiter`, the first row decides: semicolons, commas that cannot be part\n"
         "of a number, tabs, or else any run of blanks (' '). Empty rows, comments from '#'\n"
         "on, quotes around a number and delimiters at the end of a row are passed over.\n"
         "Anything else that is not a number raises ValueError, with its line.");
}

}  // namespace tercet::python
