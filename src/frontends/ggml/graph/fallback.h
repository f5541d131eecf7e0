// Runs an op on the host's CPU back end. Some hosts hand over ops without asking whether the device supports them.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "frontends/ggml/abi/host.h"

namespace npu::ggml {

/// One a context.
class Fallback : public std::enable_shared_from_this<Fallback> {
public:
    explicit Fallback(const Host& host) : host_(host) {}

    void set_threads(int32_t threads) { threads_ = threads; }

    /// The node, and those of its sources that have elements.
    static std::vector<const Tensor*> operands_of(const Tensor& node);

    /// A function that computes the node, given the addresses of copies of its operands. It keeps nothing of the graph.
    /// Throws if the host has no CPU back end, or that can't run the op either.
    std::function<void(std::span<std::byte* const>)> prepare(const Tensor& node, const char* name);

private:
    void open_backend(const char* name);
    void compute(std::vector<Tensor> tensors, std::span<std::byte* const> addresses, const char* name) const;

    const Host& host_;
    std::atomic<int32_t> threads_ = 1;
    std::unique_ptr<void, void (*)(void*)> backend_ = {nullptr, nullptr};
    void (*set_backend_threads_)(void*, int32_t) = nullptr;
};

}  // namespace npu::ggml
