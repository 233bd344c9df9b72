// The devices that the tests run on.
#pragma once

#include <vector>

#include "tercet/device.hpp"

namespace tercet::test {

/// Those that `TERCET_TEST_DEVICES` lists, with commas; if it is unset, every device present. One
/// that is listed and missing fails the run.
const std::vector<Device>& test_devices();

}  // namespace tercet::test
