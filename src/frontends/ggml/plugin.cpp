// The plugin's one exported function.
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "frontends/ggml/registry.h"
#include "runtime/stats_file.h"

namespace npu::ggml {
namespace {

/// The devices of the process, and a registry for each ggml in it.
class Plugin {
public:
    /// Never destroyed, since hosts use devices until their last moment, and may exit with work in flight.
    static Plugin& instance() {
        static auto* const plugin = new Plugin;
        return *plugin;
    }

    void* registry_for(const Library& library) {
        const std::scoped_lock lock(mutex_);
        for (Registry& registry : registries_) {
            if (registry.host().library.is_same(library)) {
                return registry.handle();
            }
        }
        Host host = examine(library);
        if (devices_.empty()) {
            open();
        }
        return registries_.emplace_back(std::move(host), devices_).handle();
    }

private:
    static Host examine(const Library& library) {
        try {
            return Host(library);
        } catch (const Error& error) {
            throw Error("cannot work with ggml {}: {}. Use a host with ggml 0.9.5 to 1.1.1, or a newer ggml-npu",
                        library.version(), error.what());
        }
    }

    void open() {
        const Settings settings = settings_from_environment();
        if (!settings.stats_file.empty()) {
            check_stats_file(settings.stats_file);
            stats_file_ = std::filesystem::absolute(settings.stats_file);
        }
        devices_ = open_devices(settings);
        if (std::atexit(finish_files) != 0) {
            report("the stats and the trace will not be finished: atexit failed");
        }
    }

    /// It waits for no device, since one may be stuck.
    static void finish_files() {
        const Plugin& plugin = instance();
        if (Trace* const trace = plugin.devices_.front()->trace()) {
            trace->close();
        }
        if (!plugin.stats_file_.empty()) {
            guarded([&] { write_stats_file(plugin.stats_file_, plugin.devices_); });
        }
    }

    std::mutex mutex_;
    std::string stats_file_;
    std::vector<std::shared_ptr<Device>> devices_;
    std::deque<Registry> registries_;
};

}  // namespace
}  // namespace npu::ggml

/// Null makes the host carry on without the plugin.
extern "C" [[gnu::visibility("default")]] void* ggml_backend_init() {
    using namespace npu::ggml;
    const void* const caller = __builtin_return_address(0);
    void* registry = nullptr;
    guarded([&] { registry = Plugin::instance().registry_for(Library::of_caller(caller)); });
    return registry;
}
