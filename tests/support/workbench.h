// Builds drafts over seeded data, runs them, and reads the results.
#pragma once

#include <array>
#include <memory>
#include <random>
#include <vector>

#include "runtime/compiler/program.h"
#include "runtime/execution/queue.h"

namespace npu::test {

using Shape = std::array<uint32_t, kDimensions>;

/// A tensor is the index of its view.
using TensorId = uint32_t;

class Workbench {
public:
    /// Two benches with one seed make the same data.
    explicit Workbench(std::shared_ptr<Device> device, uint32_t seed = 1);

    // Each of these has a buffer of its own. Missing dimensions are 1.

    TensorId empty(Type type, Shape shape);
    /// Floats are between -1 and 1. Quantised blocks have any codes, and scales that keep them moderate.
    TensorId random(Type type, Shape shape);
    TensorId weights(Type type, Shape shape);
    TensorId floats(Type type, Shape shape, const std::vector<float>& values);
    TensorId integers(Shape shape, const std::vector<int32_t>& values);

    TensorId add_view(const View& view);
    View& view(TensorId tensor) { return draft.views.at(tensor); }
    const std::shared_ptr<Buffer>& buffer_of(TensorId tensor) { return draft.buffers.at(view(tensor).buffer); }

    /// Adds a step whose result is an output.
    Step& step(Op op, TensorId destination, const std::vector<TensorId>& sources, const Parameters& parameters = {});

    /// Tells the fuser that only the last step reads this one's result.
    void read_only_by_last(size_t step);

    // NOLINTNEXTLINE(modernize-use-nodiscard): some tests want only its error
    std::shared_ptr<const Program> build() const { return build_program(device, draft); }
    FenceState run();

    // Of a dense tensor.
    std::vector<std::byte> bytes(TensorId tensor);
    std::vector<float> read(TensorId tensor);
    void write(TensorId tensor, const std::vector<float>& values);

    std::shared_ptr<Device> device;
    Draft draft;
    Queue queue;
    std::mt19937 generator;
};

Parameters arithmetic(Arithmetic which);
Parameters activation(Activation which);
Parameters scaling(float factor, float bias = 0);
Parameters logits(float scale, float max_bias = 0, float softcap = 0);

/// The squared error over the squared reference, as ggml's tests measure it. It is NaN if any value is.
/// Infinities that both have do not count.
double normalised_error(const std::vector<float>& values, const std::vector<float>& reference);

}  // namespace npu::test
