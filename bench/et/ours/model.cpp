// Plans one product, and launches it on the bare chip. The time does not depend on the data, so the weights are zeros.
#include "bench/et/ours/model.h"

#include <numeric>

#include "bench/et/upstream/card.h"
#include "runtime/error.h"
#include "runtime/memory/range.h"
#include "targets/et/image.h"
#include "targets/et/planner/schedule.h"
#include "targets/et/weights.h"

namespace npu::et {

uint64_t modelled_cycles(const Product& product, const Tuning& tuning) {
    using bench::upstream::Start;
    std::vector<View> views = {{.buffer = 0, .shape = {product.rows, product.columns, 1, 1}},
                               {.buffer = 1, .shape = {product.depth, product.columns, 1, 1}},
                               {2, product.type, 1, kPanels, 0, {product.depth, product.rows, 1, 1}}};
    std::ranges::for_each(views, make_dense);
    Command command = {.op = Op::MatMul, .destination = 0};
    command.source[matmul_slot::kInput] = 1;
    command.source[matmul_slot::kWeights] = 2;

    bench::upstream::Card card;
    const Place places[] = {{card.allocate(extent_of(views[0]).size(), Start::InL3)},
                            {card.allocate(extent_of(views[1]).size(), Start::InL3)},
                            {.packed = card.allocate(PackedShape(views[2]).bytes, Start::InDram)}};
    const Schedule schedule = plan_program({views, places, kShires, tuning}, {&command, 1});
    if (schedule.tasks[0].kernel != Kernel::MatMul) {
        throw Error("the hot kernels don't take this product");
    }
    Arguments arguments = {};
    arguments.stages = card.upload(std::as_bytes(std::span(schedule.stages)));
    arguments.tasks = card.upload(std::as_bytes(std::span(schedule.tasks)));
    arguments.status = card.allocate(sizeof(Status), Start::InL3);
    std::iota(std::begin(arguments.shires), std::end(arguments.shires), 0);
    std::iota(std::begin(arguments.places), std::end(arguments.places), 0);
    const sim::et::LaunchResult result =
        card.launch(device_image(), card.upload(std::as_bytes(std::span(&arguments, 1))), {.timing = true});
    if (result.kind != sim::et::LaunchResult::Kind::Done) {
        throw Error("the product failed: {}", result.message);
    }
    return result.cycles;
}

}  // namespace npu::et
