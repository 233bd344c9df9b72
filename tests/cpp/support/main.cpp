#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>

#include "support/devices.hpp"

namespace tercet::test {

const std::vector<Device>& test_devices() {
  static const std::vector<Device> chosen = [] {
    const char* names = std::getenv("TERCET_TEST_DEVICES");
    if (names == nullptr) return devices();
    std::vector<Device> listed;
    std::istringstream list(names);
    for (std::string name; std::getline(list, name, ',');) listed.emplace_back(name);
    return listed;
  }();
  return chosen;
}

}  // namespace tercet::test

int main(int argc, char** argv) try {
  testing::InitGoogleTest(&argc, argv);
  for (const tercet::Device device : tercet::test::test_devices()) {
    std::cout << to_string(device) << " is " << device_info(device).name << '\n';
  }
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
