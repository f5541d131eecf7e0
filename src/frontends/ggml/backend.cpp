// Submits graphs.
#include "frontends/ggml/backend.h"

#include <algorithm>

#include "frontends/ggml/asynchrony.h"
#include "frontends/ggml/graph/lower.h"

namespace npu::ggml {
namespace {

/// Enough for a tensor split, which cuts a model into two graphs a layer.
constexpr size_t kMostReplays = 1024;

constinit std::array<uint8_t, 16> guid = {0x6e, 0x70, 0x75, 0x9c, 0x41, 0xd2, 0x4b, 0x07,
                                          0xa3, 0x58, 0x1f, 0xe6, 0xc0, 0x2d, 0x94, 0x7b};

Backend& self(void* handle) {
    return Object<Backend>::owner_of(handle);
}

}  // namespace

Backend::Backend(const Host& host, const std::shared_ptr<Device>& device, void* device_handle)
    : host_(host), fallback_(std::make_shared<Fallback>(host)), programs_(device), queue_(device) {
    const Table& table = host.tables.backend;
    Words& words = object_.words;
    words[0] = guid.data();
    table.set(words, "get_name", +[](void* handle) { return self(handle).queue_.device()->name().c_str(); });
    table.set(words, "free", +[](void* handle) { delete &self(handle); });
    add_asynchronous_calls(table, words);
    table.set(words, "graph_compute", compute);
    words[table.end] = device_handle;
}

Backend* Backend::find(void* handle) {
    return handle != nullptr && *static_cast<void**>(handle) == guid.data() ? &self(handle) : nullptr;
}

void Backend::set_threads(int32_t threads) {
    queue_.set_threads(static_cast<uint32_t>(std::max(threads, 0)));
    fallback_->set_threads(std::max(threads, 1));
}

Status Backend::compute(void* handle, const Graph* graph) {
    return guarded([&] { self(handle).submit(*graph); }) ? Status::Success : Status::Failed;
}

void Backend::submit(const Graph& graph) {
    const Timestamp start = now();
    const uint64_t uid = host_.structs.graphs_have_uid ? graph.uid : 0;
    if (const auto replay = replays_.find(&graph);
        replay != replays_.end() && replay->second.uid == uid &&
        std::ranges::none_of(replay->second.program->buffers, &std::weak_ptr<Buffer>::expired)) {
        queue_.submit(replay->second.program);
    } else if (!lower_and_submit(graph, uid)) {
        return;
    }
    Stats& stats = queue_.device()->stats();
    ++stats.programs_replayed;
    stats.replay_nanoseconds += now() - start;
}

bool Backend::lower_and_submit(const Graph& graph, uint64_t uid) {
    const ProgramCache::Result found = programs_.get(lower_graph(host_, *queue_.device(), graph, fallback_));
    if (uid != 0) {
        if (replays_.size() == kMostReplays) {
            replays_.clear();
        }
        replays_[&graph] = {uid, found.program};
    }
    queue_.submit(found.program);
    return found.is_replay;
}

}  // namespace npu::ggml
