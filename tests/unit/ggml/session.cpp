// Sets ggml up around the frontend.
#include "unit/ggml/session.h"

#include <dlfcn.h>

namespace npu::test {

ggml::Library linked_ggml() {
    return ggml::Library(dlopen(nullptr, RTLD_LAZY));
}

Session::Session(std::vector<std::shared_ptr<Device>> devices)
    : devices_(std::move(devices)),
      registry_(ggml::Host(linked_ggml()), devices_),
      context_(ggml_init({size_t{4} << 20, nullptr, true})) {
    for (size_t index = 0; index < devices_.size(); ++index) {
        backends_.emplace_back(ggml_backend_dev_init(device(index), nullptr));
    }
}

ggml_backend_dev_t Session::device(size_t index) {
    return ggml_backend_reg_dev_get(static_cast<ggml_backend_reg_t>(registry_.handle()), index);
}

void Session::allocate(size_t index) {
    buffers_.emplace_back(ggml_backend_alloc_ctx_tensors(context(), backend(index)));
    // ggml leaves the views alone if there is nothing else.
    for (ggml_tensor* each = ggml_get_first_tensor(context()); each != nullptr;
         each = ggml_get_next_tensor(context(), each)) {
        if (each->buffer == nullptr && each->view_src != nullptr) {
            ggml_backend_view_init(each);
        }
    }
}

ggml_tensor* Session::tensor(const std::vector<float>& values, int64_t rows, size_t index) {
    ggml_tensor* const tensor = ggml_new_tensor_2d(context(), GGML_TYPE_F32, std::ssize(values) / rows, rows);
    allocate(index);
    ggml_backend_tensor_set(tensor, values.data(), 0, ggml_nbytes(tensor));
    return tensor;
}

ggml_tensor* Session::indices(const std::vector<int32_t>& values) {
    ggml_tensor* const tensor = ggml_new_tensor_1d(context(), GGML_TYPE_I32, std::ssize(values));
    allocate();
    ggml_backend_tensor_set(tensor, values.data(), 0, ggml_nbytes(tensor));
    return tensor;
}

ggml_cgraph* Session::graph(const std::vector<ggml_tensor*>& results, size_t index) {
    ggml_cgraph* const graph = ggml_new_graph_custom(context(), 64, false);
    for (ggml_tensor* result : results) {
        ggml_build_forward_expand(graph, result);
    }
    allocate(index);
    return graph;
}

std::vector<float> values_of(const ggml_tensor* tensor) {
    std::vector<float> values(static_cast<size_t>(ggml_nelements(tensor)));
    ggml_backend_tensor_get(tensor, values.data(), 0, ggml_nbytes(tensor));
    return values;
}

}  // namespace npu::test
