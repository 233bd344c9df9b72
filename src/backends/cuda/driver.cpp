#include "backends/cuda/driver.hpp"

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::cuda {

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  driver().cuGetErrorString(result, &reason);
  throw DeviceError(text("CUDA failed to {}: {} (error {})", action,
                         reason != nullptr ? reason : "no reason given", static_cast<int>(result)));
}

int count_cards() {
  check(driver().cuInit(0), "start");
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "tell its version");
  if (version / 1000 < CUDA_VERSION / 1000) {
    throw DeviceError(text("the NVIDIA driver supports CUDA {}, and this build needs CUDA {}",
                           version / 1000, CUDA_VERSION / 1000));
  }
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the cards");
  return count;
}

Card::Card(int index) {
  check(driver().cuDeviceGet(&device_, index), "find the card");
  check(driver().cuDevicePrimaryCtxRetain(&context_, device_), "open the card");
}

int Card::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device_), "describe the card");
  return value;
}

Card::Scope::Scope(const Card& card) {
  CUcontext current = nullptr;
  check(driver().cuCtxGetCurrent(&current), "tell the current context");
  if (current == card.context_) return;
  check(driver().cuCtxPushCurrent(card.context_), "enter the card's context");
  pushed_ = true;
}

Card::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

}  // namespace tercet::cuda
