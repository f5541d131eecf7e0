// libnpu-delegate.so: takes over Vela's operators in LiteRT, which keeps the others.
#include <algorithm>
#include <mutex>

#include "frontends/tflite/delegate/abi.h"
#include "frontends/tflite/runner.h"
#include "runtime/text.h"

namespace npu::tflite {
namespace {

using abi::Status;

struct Delegate {
    abi::Delegate handle;
    std::shared_ptr<Accelerator> accelerator;

    // Several interpreters may share a delegate. These belong to the one whose nodes are being replaced.
    std::mutex mutex;
    std::shared_ptr<Runner> runner;
    std::vector<int32_t> part_nodes;
};

/// One node of LiteRT's, in place of neighbouring parts.
struct Kernel {
    std::shared_ptr<Runner> runner;
    std::vector<size_t> parts;
    std::vector<int32_t> boundary;  // LiteRT gives no memory to the tensors between its parts
};

/// Gives the caller the text of what `body` throws.
template <class Body>
Status guarded(abi::Context* context, Body body) noexcept {
    try {
        body();
        return Status::Ok;
    } catch (const std::exception& error) {
        context->report_error(context, "ggml-npu: %s\n", error.what());
        return Status::Error;
    }
}

void check(Status status, std::string_view call) {
    if (status != Status::Ok) {
        throw Error("LiteRT's {} failed", call);
    }
}

std::vector<int32_t> copy_of(abi::IntArray* array) {
    const std::span<int32_t> elements = abi::elements(array);
    return {elements.begin(), elements.end()};
}

struct PlannedNode {
    int32_t index = 0;
    abi::Node* node = nullptr;
    abi::Registration* registration = nullptr;
};

/// The pointers last until nodes are replaced.
std::vector<PlannedNode> execution_plan(abi::Context* context) {
    abi::IntArray* indices = nullptr;
    check(context->get_execution_plan(context, &indices), "GetExecutionPlan");
    std::vector<PlannedNode> plan;
    for (const int32_t index : abi::elements(indices)) {
        PlannedNode& entry = plan.emplace_back(PlannedNode{.index = index});
        check(context->get_node(context, index, &entry.node, &entry.registration), "GetNodeAndRegistration");
    }
    return plan;
}

/// As much of the model as a runner needs. LiteRT has checked its indices.
Model model_of(abi::Context* context, const std::vector<PlannedNode>& plan) {
    Model model;
    for (const abi::Tensor& source : std::span(context->tensors, context->tensor_count)) {
        Tensor& tensor = model.tensors.emplace_back();
        tensor.name = source.name != nullptr ? source.name : "";
        tensor.shape = {static_cast<int32_t>(source.bytes)};
        tensor.bytes = source.bytes;
        tensor.is_variable = source.is_variable;
        if (source.allocation_type == abi::kReadOnlyMapping && source.data != nullptr) {
            tensor.data = {source.data, source.bytes};
        }
    }
    for (const PlannedNode& entry : plan) {
        const abi::Registration& kind = *entry.registration;
        const bool is_custom = kind.builtin_code == abi::kCustomOperator && kind.custom_name != nullptr;
        model.operators.push_back({.name = is_custom ? kind.custom_name : builtin_operator_name(kind.builtin_code),
                                   .inputs = copy_of(entry.node->inputs),
                                   .outputs = copy_of(entry.node->outputs)});
    }
    const char* data = nullptr;
    size_t bytes = 0;
    if (context->get_metadata(context, kMemoryPlan, &data, &bytes) == Status::Ok) {
        model.memory_plan = std::as_bytes(std::span(data, bytes));
    }
    return model;
}

bool is_first_subgraph(abi::Context* context) {
    abi::Context* first = nullptr;
    check(context->acquire_subgraph(context, 0, &first), "AcquireSubgraphContext");
    check(context->release_subgraph(context, 0), "ReleaseSubgraphContext");
    return first == context;
}

void* create_kernel(abi::Context* context, const char* buffer, size_t /*length*/) {
    const auto& parameters = *reinterpret_cast<const abi::DelegateParameters*>(buffer);
    const auto& delegate = *static_cast<Delegate*>(parameters.delegate->data);
    std::unique_ptr<Kernel> result;
    guarded(context, [&] {
        Kernel kernel{.runner = delegate.runner, .parts = {}, .boundary = copy_of(parameters.inputs)};
        std::ranges::copy(abi::elements(parameters.outputs), std::back_inserter(kernel.boundary));
        for (const int32_t node : abi::elements(parameters.nodes)) {
            const auto found = std::ranges::find(delegate.part_nodes, node);
            kernel.parts.push_back(static_cast<size_t>(found - delegate.part_nodes.begin()));
        }
        result = std::make_unique<Kernel>(std::move(kernel));
    });
    return result.release();
}

void destroy_kernel(abi::Context* /*context*/, void* kernel) {
    delete static_cast<Kernel*>(kernel);
}

Status prepare_kernel(abi::Context* /*context*/, abi::Node* node) {
    const auto* kernel = static_cast<const Kernel*>(node->user_data);
    if (kernel == nullptr) {
        return Status::Error;
    }
    // The arena and the fast scratch are the driver's memory, so LiteRT need neither allocate nor check them.
    for (const size_t part : kernel->parts) {
        for (const int32_t scratch : kernel->runner->parts()[part].scratch_tensors) {
            std::ranges::replace(abi::elements(node->inputs), scratch, kNoTensor);
        }
    }
    node->might_have_side_effect = true;  // for delegates that come after this one
    return Status::Ok;
}

Status invoke_kernel(abi::Context* context, abi::Node* node) {
    const auto& kernel = *static_cast<const Kernel*>(node->user_data);
    const auto memory = [&](int32_t index) {
        const abi::Tensor& tensor = context->tensors[index];
        if (!tensor.is_variable && std::ranges::count(kernel.boundary, index) == 0) {
            return Bytes();
        }
        if (tensor.data == nullptr || tensor.bytes == 0) {
            throw Error("LiteRT gave tensor {} no memory. A compiled model can't be resized", index);
        }
        return Bytes(tensor.data, tensor.bytes);
    };
    return guarded(context, [&] {
        for (const size_t part : kernel.parts) {
            kernel.runner->run(part, memory);
        }
    });
}

void take_nodes(abi::Context* context, Delegate& delegate) {
    const std::vector<PlannedNode> plan = execution_plan(context);
    const Model model = model_of(context, plan);
    if (!is_first_subgraph(context)) {
        // The memory plan does not say where a subgraph's tensors start, and LiteRT adds tensors of its own.
        if (std::ranges::count(model.operators, kVelaOperator, &Operator::name) != 0) {
            throw Error(
                "the model has NPU operators inside a WHILE or an IF, which the delegate does not run. "
                "Unroll the loop, or compile its body as a model of its own");
        }
        return;
    }

    const std::scoped_lock lock(delegate.mutex);
    delegate.runner = std::make_shared<Runner>(delegate.accelerator, model, "");
    delegate.part_nodes.clear();
    for (const Part& part : delegate.runner->parts()) {
        delegate.part_nodes.push_back(plan[part.position].index);
        // LiteRT keeps such nodes in their order, and might otherwise move one that seems independent.
        plan[part.position].node->might_have_side_effect = true;
    }
    std::vector<abi::IntArray> nodes = delegate.part_nodes;
    nodes.insert(nodes.begin(), static_cast<int32_t>(nodes.size()));
    const abi::Registration registration = {.init = create_kernel,
                                            .free = destroy_kernel,
                                            .prepare = prepare_kernel,
                                            .invoke = invoke_kernel,
                                            .builtin_code = abi::kDelegateOperator,
                                            .custom_name = "ggml-npu",
                                            .version = 1};
    const Status status = context->replace_nodes(context, registration, nodes.data(), &delegate.handle);
    delegate.runner.reset();
    check(status, "ReplaceNodeSubsetsWithDelegateKernels");
}

Status prepare_delegate(abi::Context* context, abi::Delegate* handle) {
    return guarded(context, [&] { take_nodes(context, *static_cast<Delegate*>(handle->data)); });
}

abi::Delegate* create_delegate(std::span<const char* const> keys, const char* const* values) {
    std::string device;
    for (size_t index = 0; index < keys.size(); ++index) {
        if (std::string_view(keys[index]) != "device") {
            throw Error("the delegate has no option {}. Its only one is 'device'", npu::quoted(keys[index]));
        }
        device = values[index];
    }
    auto delegate = std::make_unique<Delegate>();
    delegate->accelerator = std::make_shared<Accelerator>(device);
    delegate->handle = {.data = delegate.get(), .prepare = prepare_delegate, .flags = abi::kAllowsDynamicTensors};
    return &delegate.release()->handle;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] abi::Delegate* tflite_plugin_create_delegate(
    const char* const* keys, const char* const* values, size_t count, void (*report_error)(const char*)) noexcept {
    try {
        // Python passes the count as an int, and leaves the upper half to chance.
        return create_delegate({keys, static_cast<uint32_t>(count)}, values);
    } catch (const std::exception& error) {
        if (report_error != nullptr) {
            report_error(error.what());
        } else {
            report(error.what());
        }
        return nullptr;
    }
}

extern "C" [[gnu::visibility("default")]] void tflite_plugin_destroy_delegate(abi::Delegate* handle) noexcept {
    if (handle == nullptr) {
        return;
    }
    const std::unique_ptr<Delegate> delegate(static_cast<Delegate*>(handle->data));
    try {
        delegate->accelerator->write_stats();
    } catch (const std::exception& error) {
        report(error.what());
    }
}

}  // namespace npu::tflite
