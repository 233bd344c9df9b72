#include "tercet/printing.hpp"

#include <ostream>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "io/words.hpp"
#include "tercet/manipulation.hpp"

namespace tercet {
namespace {

constexpr std::int64_t most_shown_whole = 1000;
constexpr std::int64_t edge_length = 3;
constexpr std::int64_t sparse_edge_length = 25;
constexpr std::size_t line_width = 75;

/// `x` with no more than `length` elements at each end of each axis.
Tensor edges_of(const Tensor& x, std::int64_t length) {
  Tensor edges = x.alias();
  std::vector<Index> leading;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (x.shape()[axis] > 2 * length) {
      const auto part = [&](Slice slice) {
        std::vector<Index> indices = leading;
        indices.emplace_back(slice);
        return edges[indices].alias();
      };
      std::vector<Tensor> ends;
      ends.push_back(part({.stop = length}));
      ends.push_back(part({.start = -length}));
      edges = concat(ends, {.axis = axis});
    }
    leading.emplace_back(Slice{});
  }
  return edges;
}

std::vector<Scalar> elements_of(const Tensor& x) {
  std::vector<std::byte> bytes(static_cast<std::size_t>(x.nbytes()));
  x.copy_to(bytes, x.dtype());
  std::vector<Scalar> values;
  for (std::size_t at = 0; at < bytes.size(); at += itemsize(x.dtype())) {
    values.push_back(read_element(&bytes[at], x.dtype()));
  }
  return values;
}

/// Text that knows how long its last line is.
struct Page {
  std::string text;

  [[nodiscard]] std::size_t column() const { return text.size() - (text.rfind('\n') + 1); }

  void break_line(std::size_t count, std::size_t indent) {
    text.erase(text.find_last_not_of(' ') + 1);
    text.append(count, '\n').append(indent, ' ');
  }
};

/// Writes the elements of a tensor that has axes and is not empty, in nested brackets.
class BracketWriter {
 public:
  BracketWriter(const Tensor& x, std::string_view separator, std::size_t width, Page& page)
      : shape_(x.shape()),
        summarised_(x.size() > most_shown_whole),
        words_(io::aligned_words(elements_of(summarised_ ? edges_of(x, edge_length) : x.alias()),
                                 x.dtype())),
        separator_(separator),
        // Any line may be the one that has to close every bracket.
        width_(width - x.ndim()),
        page_(page) {}

  void write(int axis = 0) {
    page_.text += '[';
    const std::size_t indent = page_.column();
    const std::size_t inner_axes = shape_.size() - axis - 1;
    const bool has_gap = summarised_ && shape_[axis] > 2 * edge_length;
    const std::int64_t count = has_gap ? (2 * edge_length) + 1 : shape_[axis];
    for (std::int64_t i = 0; i < count; ++i) {
      if (i > 0) page_.text += separator_;
      if (i > 0 && inner_axes > 0) page_.break_line(inner_axes, indent);
      if (has_gap && i == edge_length) {
        write_word("...", indent);
      } else if (inner_axes > 0) {
        write(axis + 1);
      } else {
        write_word(words_[next_++], indent);
      }
    }
    page_.text += ']';
  }

 private:
  void write_word(std::string_view word, std::size_t indent) {
    const std::size_t column = page_.column();
    if (column > indent && column + word.size() > width_) page_.break_line(1, indent);
    page_.text += word;
  }

  Shape shape_;
  bool summarised_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
  std::string_view separator_;
  std::size_t width_;
  Page& page_;
};

std::string lone_element(const Tensor& x) { return io::lone_word(x.item(), x.dtype()); }

/// What the elements, as `repr` shows them, leave unsaid.
std::string remarks_on(const Tensor& x) {
  std::string remarks;
  if (x.size() > most_shown_whole || (x.size() == 0 && x.ndim() != 1)) {
    remarks += text(", shape={}", x.shape());
  }
  const DType dtype = x.dtype();
  const bool implied = dtype == bool_ || dtype == int64 || real_dtype(dtype) == float64;
  if (!implied || x.size() == 0) remarks += text(", dtype={}", dtype);
  if (x.device() != Device()) remarks += text(", device='{}'", x.device());
  return remarks;
}

}  // namespace

std::string to_string(const Tensor& x) {
  if (x.size() == 0) return "[]";
  if (x.ndim() == 0) return lone_element(x);
  Page page;
  BracketWriter(x, " ", line_width, page).write();
  return page.text;
}

std::string repr(const Tensor& x) {
  constexpr std::string_view opening = "Tensor(";
  Page page{std::string(opening)};
  if (x.size() == 0) {
    page.text += "[]";
  } else if (x.ndim() == 0) {
    page.text += is_inexact(x.dtype()) ? io::aligned_words(elements_of(x), x.dtype()).front()
                                       : lone_element(x);
  } else {
    BracketWriter(x, ", ", line_width - 1, page).write();
  }
  std::string remarks = remarks_on(x);
  if (!remarks.empty() && page.column() + remarks.size() >= line_width) {
    page.text += ',';
    page.break_line(1, opening.size());
    remarks.erase(0, 2);
  }
  return page.text + remarks + ')';
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }
std::ostream& operator<<(std::ostream& stream, const Selection& part) {
  return stream << part.alias();
}
std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }
std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

namespace sparse {

std::string repr(const Array& a) {
  return text("<{}_array of shape {} with {} stored {} entries on {}>", to_string(a.format()),
              a.shape(), a.nnz(), a.dtype(), a.device());
}

std::string to_string(const Array& a) {
  const auto shown = [](const Tensor& part) {
    return io::aligned_words(elements_of(edges_of(part, sparse_edge_length)), part.dtype());
  };
  const auto rows = shown(a.row());
  const auto columns = shown(a.col());
  const auto values = shown(a.data());
  Page page{repr(a)};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i == sparse_edge_length && a.nnz() > std::ssize(values)) {
      page.break_line(1, 2);
      page.text += "...";
    }
    page.break_line(1, 2);
    page.text += text("({}, {})  {}", rows[i], columns[i], values[i]);
  }
  return page.text.substr(0, page.text.find_last_not_of(' ') + 1);
}

std::ostream& operator<<(std::ostream& stream, const Array& a) { return stream << to_string(a); }

}  // namespace sparse
}  // namespace tercet
