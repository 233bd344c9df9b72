#include "backends/cuda/shared_library.hpp"

#include <dlfcn.h>

#include <array>
#include <climits>

#include "core/text.hpp"
#include "tercet/errors.hpp"

namespace tercet::cuda {
namespace {

void* load(const std::string& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }

}  // namespace

SharedLibrary::SharedLibrary(const std::string& file, const char* what) : handle_(load(file)) {
  if (handle_ != nullptr) return;
  const std::string reason = dlerror();
  for (const char* folder : {TERCET_CUDA_LIBRARY_DIR, "/usr/local/cuda/lib64"}) {
    handle_ = load(text("{}/{}", folder, file));
    if (handle_ != nullptr) return;
  }
  throw DeviceError(text("{} was not found ({})", what, reason));
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw DeviceError(dlerror());
  return address;
}

void SharedLibrary::load_neighbour(const std::string& file) const {
  std::array<char, PATH_MAX> folder{};
  if (dlinfo(handle_, RTLD_DI_ORIGIN, folder.data()) == 0) load(text("{}/{}", folder.data(), file));
}

}  // namespace tercet::cuda
