// Finds the host's ggml among the loaded libraries.
#include "frontends/ggml/abi/library.h"

#include <dlfcn.h>
#include <link.h>

#include <string_view>
#include <vector>

#include "runtime/error.h"

namespace npu::ggml {
namespace {

std::vector<std::string> loaded_ggml_files() {
    std::vector<std::string> files;
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* list) {
            if (std::string_view(info->dlpi_name).find("libggml") != std::string_view::npos) {
                static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
            }
            return 0;
        },
        &files);
    return files;
}

}  // namespace

Library Library::of_caller(const void* address) {
    // A handle finds the symbols of a library and of what it depends on. libggml is best, since it has the registry
    // too.
    std::vector<std::string> files = loaded_ggml_files();
    if (Dl_info caller; dladdr(address, &caller) != 0 && caller.dli_fname != nullptr) {
        files.insert(files.begin(), caller.dli_fname);
    }
    files.emplace_back();  // the program itself
    for (const char* wanted : {"ggml_backend_load", "ggml_backend_buffer_init"}) {
        for (const std::string& file : files) {
            void* const handle = dlopen(file.empty() ? nullptr : file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
            if (handle == nullptr) {
                continue;
            }
            if (dlsym(handle, wanted) != nullptr) {
                return Library(handle);
            }
            dlclose(handle);
        }
    }
    throw Error("this program does not export ggml's functions; build it with BUILD_SHARED_LIBS=ON");
}

std::string Library::version() const {
    const auto version = find<const char*()>("ggml_version");
    return version != nullptr ? version() : "of unknown version";
}

void* Library::symbol(const char* name) const {
    return dlsym(handle_, name);
}

void* Library::required_symbol(const char* name) const {
    void* const found = symbol(name);
    if (found == nullptr) {
        throw Error("it has no {}", name);
    }
    return found;
}

}  // namespace npu::ggml
