// The C++ side of printing and files. The Python tests hold the details against NumPy.
#include "tercet/io.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "core/text.hpp"
#include "support/devices.hpp"
#include "tercet/creation.hpp"
#include "tercet/errors.hpp"
#include "tercet/printing.hpp"

namespace tercet {
namespace {

TEST(Printing, StreamsAndFormatWriteTheSame) {
  for (const Device device : test::test_devices()) {
    Tensor x = eye(2, {.dtype = float32, .device = device});
    std::ostringstream stream;
    stream << x << ' ' << x[1] << ' ' << x.shape() << ' ' << x.dtype() << ' ' << x.device();
    EXPECT_EQ(stream.str(), "[[1. 0.]\n [0. 1.]] [0. 1.] (2, 2) float32 " + to_string(device));
    EXPECT_EQ(text("{}", x), "[[1. 0.]\n [0. 1.]]");
  }
}

TEST(Files, ATableGoesThroughNpyUnchanged) {
  const std::filesystem::path path = testing::TempDir() + text("tercet-table-{}", getpid());
  for (const Device device : test::test_devices()) {
    std::ofstream(path) << "a,b,c\n1,2,3\n4,5,6\n";
    const io::LoadtxtOptions options = {
        .skiprows = 1, .usecols = {{2, 0}}, .dtype = int16, .device = device};
    io::save(path, io::loadtxt(path, options));
    const Tensor x = io::load(path, {.device = device});
    EXPECT_EQ(x.device(), device);
    EXPECT_EQ(x.dtype(), int16);
    EXPECT_EQ(x.shape(), (Shape{2, 2}));
    EXPECT_EQ(x.to_vector<int>(), (std::vector{3, 1, 6, 4}));
  }
  std::filesystem::remove(path);
}

TEST(Files, NamedTensorsGoThroughBothArchives) {
  const std::filesystem::path path = testing::TempDir() + text("tercet-archive-{}", getpid());
  for (const Device device : test::test_devices()) {
    const io::NamedTensors saved = {{"z", asarray({1, 2}, {.device = device})},
                                    {"a", asarray({0.5F}, {.device = device})}};
    io::savez_compressed(path, saved);
    io::save_safetensors(path, io::load_npz(path), {.metadata = {{"step", "7"}}});
    const io::NamedTensors loaded = io::load_safetensors(path, {.device = device});
    EXPECT_EQ(loaded.begin()->first, "z");
    EXPECT_EQ(loaded.at("z").to_vector<int>(), (std::vector{1, 2}));
    EXPECT_EQ(loaded.at("a").item<float>(), 0.5F);
    EXPECT_THROW(static_cast<void>(loaded.at("absent")), ValueError);
    EXPECT_EQ(io::load_safetensors_metadata(path).at("step"), "7");
  }
  std::filesystem::remove(path);
}

TEST(Files, AnErrorCarriesTheSystemsReason) {
  try {
    static_cast<void>(io::load(testing::TempDir() + "tercet-absent.npy"));
    FAIL() << "an absent file was loaded";
  } catch (const FileError& error) {
    EXPECT_EQ(error.code(), std::errc::no_such_file_or_directory);
  }
}

}  // namespace
}  // namespace tercet
