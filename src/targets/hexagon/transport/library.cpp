// Finds the library's file and its functions.
#include "targets/hexagon/transport/library.h"

#include <dlfcn.h>

#include <chrono>
#include <filesystem>
#include <thread>
#include <vector>

#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/text.h"
#include "sim/hexagon/simulator.h"
#include "targets/hexagon/device/service/protocol.h"

namespace npu::hexagon {
namespace {

namespace fs = std::filesystem;

/// Beside the plugin, or in the lib/ beside a program's bin/.
std::vector<std::string> simulator_files() {
    std::vector<std::string> files;
    std::error_code error;
    if (Dl_info own = {}; dladdr(&kSimulator, &own) != 0 &&
                          fs::path(own.dli_fname).filename().string().find(".so") != std::string::npos) {
        files.push_back(fs::absolute(own.dli_fname, error).parent_path() / sim::hexagon::kLibraryName);
        files.push_back(fs::weakly_canonical(own.dli_fname, error).parent_path() / sim::hexagon::kLibraryName);
    } else {
        const fs::path program = fs::read_symlink("/proc/self/exe", error);
        files.push_back(program.parent_path().parent_path() / "lib" / sim::hexagon::kLibraryName);
    }
    return files;
}

void* open_first(const std::vector<std::string>& files, std::string_view what, std::string_view cure) {
    std::string reason;
    for (const std::string& file : files) {
        if (void* const handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
            return handle;
        }
        const char* const message = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own
        if (reason.empty() && message != nullptr) {
            reason = message;
        }
    }
    throw Error("{} can't be loaded ({}); {}", what, reason, cure);
}

Library bind(void* handle, bool is_simulated) {
    const auto find = [&]<class Function>(Function*& function, const char* name) {
        function = reinterpret_cast<Function*>(dlsym(handle, name));
        return function != nullptr;
    };
    const auto need = [&](auto& function, const char* name) {
        if (!find(function, name)) {
            throw Error("FastRPC's library lacks {}; install a newer one, such as that of qualcomm/fastrpc", name);
        }
    };
    Library library = {.handle = handle, .is_simulated = is_simulated};
    need(library.allocate, "rpcmem_alloc");
    need(library.release, "rpcmem_free");
    need(library.descriptor_of, "rpcmem_to_fd");
    need(library.map, "fastrpc_mmap");
    need(library.unmap, "fastrpc_munmap");
    need(library.open, "remote_handle64_open");
    need(library.invoke, "remote_handle64_invoke");
    need(library.close, "remote_handle64_close");
    need(library.session_control, "remote_session_control");
    find(library.allocate_large, "rpcmem_alloc2");
    find(library.control, "remote_handle_control");
    find(library.handle_control, "remote_handle64_control");
    find(library.system_request, "remote_system_request");
    library.has_queues = find(library.create_queue, "dspqueue_create") &&
                         find(library.export_queue, "dspqueue_export") && find(library.write_queue, "dspqueue_write") &&
                         find(library.read_queue, "dspqueue_read") && find(library.close_queue, "dspqueue_close");
    if (is_simulated) {
        need(library.configure, "npu_hexagon_sim_configure");
        need(library.last_error, "npu_hexagon_sim_last_error");
    } else {
        library.available_bytes = [] { return memory_sizes().available; };
    }
    return library;
}

std::string_view meaning_of(const Library& library, int error) {
    using fastrpc::Code;
    switch (static_cast<Refusal>(error)) {
    case Refusal::BadRequest: return "the DSP did not understand the request";
    case Refusal::NoMemory: return "the DSP's heap is full";
    case Refusal::NoThreads: return "the DSP has no thread to spare";
    case Refusal::NoVectorUnit: return "the DSP has no HVX unit of 128 bytes";
    case Refusal::NotMapped: return "the DSP did not find the mapping";
    case Refusal::NoQueue: return "the DSP's firmware has no dspqueue";
    case Refusal::NotRun: return "FastRPC returned without running the call";
    case Refusal::NoReturn: return "a call to the DSP did not return";
    case Refusal::GivenUp: return "the DSP's process was given up";
    default: break;
    }
    if (library.is_simulated && *library.last_error() != 0) {
        return library.last_error();
    }
    switch (fastrpc::code_of(error)) {
    case Code::NoSuchProcess: return "the DSP's process has ended";
    case Code::ConnectionReset: return "the DSP was restarted";
    default: return {};
    }
}

}  // namespace

// While the first NPU's first session closes, FastRPC refuses the requests for every session.
int Library::ask(uint32_t request, void* data, uint32_t size) const {
    constexpr int kMostRetries = 100;
    constexpr std::chrono::milliseconds kPause{10};
    int error = session_control(request, data, size);
    for (int i = 0; i < kMostRetries && fastrpc::code_of(error) == fastrpc::Code::NotInitialised; ++i) {
        std::this_thread::sleep_for(kPause);
        error = session_control(request, data, size);
    }
    return error;
}

std::optional<uint32_t> Library::capability(int domain, fastrpc::Attribute attribute) const {
    fastrpc::Capability request = {static_cast<uint32_t>(domain), attribute};
    const bool is_known = control != nullptr && control(fastrpc::Capability::kRequest, &request, sizeof(request)) == 0;
    return is_known ? std::optional(request.value) : std::nullopt;
}

std::string Library::explain(int error) const {
    const std::string_view detail = meaning_of(*this, error);
    return fmt::format("error {:#x}{}{}", static_cast<uint32_t>(error), detail.empty() ? "" : ": ", detail);
}

const Library& load_library(std::string_view transport, const Settings& settings) {
    if (transport != kSimulator) {
        static const Library real =
            bind(open_first({"libcdsprpc.so", "libcdsprpc.so.1"}, "FastRPC's library",
                            "install it (qualcomm/fastrpc), or add its folder to LD_LIBRARY_PATH, or with no board set "
                            "GGML_NPU_DEVICES=@sim"),
                 false);
        return real;
    }
    static const Library simulator =
        bind(open_first(simulator_files(), "the Hexagon simulator", "put it there, as `cmake --install` does"), true);
    const auto or_null = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
    if ((!settings.hexagon_board.empty() || !settings.hexagon_sim.empty()) &&
        simulator.configure(or_null(settings.hexagon_board), or_null(settings.hexagon_sim)) != 0) {
        throw Error("{}", simulator.last_error());
    }
    return simulator;
}

}  // namespace npu::hexagon
