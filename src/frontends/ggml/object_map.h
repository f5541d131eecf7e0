// What the plugin keeps for an object that the host allocates. Where such an object has its context differs by host,
// and a map also tells ours from another back end's.
#pragma once

#include <mutex>
#include <unordered_map>
#include <utility>

namespace npu::ggml {

template <class Context>
class ObjectMap {
public:
    /// Never destroyed: hosts free their objects from their own static destructors.
    static ObjectMap& instance() {
        static auto* const map = new ObjectMap;
        return *map;
    }

    void add(void* object, Context context) {
        const std::scoped_lock lock(mutex_);
        contexts_.emplace(object, std::move(context));
    }

    void remove(void* object) {
        std::unique_lock lock(mutex_);
        const auto entry = contexts_.extract(object);
        lock.unlock();  // freeing memory may take a while
    }

    /// Null if the object is not ours. The context lasts until it is removed.
    const Context* find(void* object) {
        const std::scoped_lock lock(mutex_);
        const auto found = contexts_.find(object);
        return found != contexts_.end() ? &found->second : nullptr;
    }

private:
    std::mutex mutex_;
    std::unordered_map<void*, Context> contexts_;
};

}  // namespace npu::ggml
