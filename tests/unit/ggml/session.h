// The frontend inside a real ggml, over devices that the test can look into.
#pragma once

#include <ggml-backend.h>
#include <ggml-cpp.h>
#include <ggml.h>

#include <memory>
#include <vector>

#include "frontends/ggml/registry.h"

namespace npu::test {

ggml::Library linked_ggml();

class Session {
public:
    explicit Session(std::vector<std::shared_ptr<Device>> devices);

    ggml_backend_dev_t device(size_t index = 0);
    ggml_backend_t backend(size_t index = 0) { return backends_.at(index).get(); }
    Stats& stats(size_t index = 0) { return devices_.at(index)->stats(); }
    ggml_context* context() { return context_.get(); }

    /// Gives memory on a device to every tensor that has none yet.
    void allocate(size_t index = 0);

    /// A tensor that is allocated and holds the values.
    ggml_tensor* tensor(const std::vector<float>& values, int64_t rows = 1, size_t index = 0);
    ggml_tensor* indices(const std::vector<int32_t>& values);

    /// Allocates too.
    ggml_cgraph* graph(const std::vector<ggml_tensor*>& results, size_t index = 0);

private:
    std::vector<std::shared_ptr<Device>> devices_;
    ggml::Registry registry_;
    ggml_context_ptr context_;
    std::vector<ggml_backend_ptr> backends_;
    std::vector<ggml_backend_buffer_ptr> buffers_;
};

std::vector<float> values_of(const ggml_tensor* tensor);

}  // namespace npu::test
