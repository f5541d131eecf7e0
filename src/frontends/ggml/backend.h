// A ggml back end: one context's queue on a device, and its programs.
#pragma once

#include <memory>
#include <unordered_map>

#include "frontends/ggml/abi/host.h"
#include "frontends/ggml/boundary.h"
#include "frontends/ggml/graph/fallback.h"
#include "runtime/compiler/cache.h"
#include "runtime/execution/queue.h"

namespace npu::ggml {

class Backend {
public:
    Backend(const Host& host, const std::shared_ptr<Device>& device, void* device_handle);

    /// The host frees the back end through it.
    void* handle() { return object_.handle(); }

    /// Null if the back end is not the plugin's.
    static Backend* find(void* handle);

    [[nodiscard]] const Host& host() const { return host_; }
    Queue& queue() { return queue_; }
    void set_threads(int32_t threads);

private:
    struct Replay {
        uint64_t uid;
        std::shared_ptr<const Program> program;
    };

    static Status compute(void* handle, const Graph* graph);
    void submit(const Graph& graph);
    /// Returns whether the program was one that had run before.
    bool lower_and_submit(const Graph& graph, uint64_t uid);

    const Host& host_;
    Object<Backend> object_{this};
    std::shared_ptr<Fallback> fallback_;
    ProgramCache programs_;
    // By the graph's address, so that a graph that is rebuilt in place replaces its own entry.
    std::unordered_map<const Graph*, Replay> replays_;
    Queue queue_;
};

}  // namespace npu::ggml
