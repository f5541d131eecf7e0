// Runs one product through the runtime and the card's driver, as a host would.
#include "et/ours/model.h"

#include "runtime/error.h"
#include "runtime/execution/queue.h"
#include "targets/et/card/open.h"
#include "targets/et/target.h"
#include "tensors.h"

namespace npu::et {

uint64_t modelled_cycles(const Product& product, const Tuning& tuning) {
    Settings settings;
    settings.et_timing = true;
    const std::shared_ptr<Card> card = open_card({.family = "ET", .transport = "sim"}, settings);
    const auto device =
        std::make_shared<Device>(std::make_unique<CardTarget>("ET0", card, Options{.tuning = tuning}), settings);
    Draft draft;
    Command command = {.op = Op::MatMul, .destination = 0};
    command.source[matmul_slot::kInput] = 1;
    command.source[matmul_slot::kWeights] = 2;
    add_view(draft, device, Type::F32, product.rows, product.columns);
    add_view(draft, device, Type::F32, product.depth, product.columns);
    add_view(draft, device, product.type, product.depth, product.rows);
    draft.views.back().constant = 1;
    draft.steps.push_back({"MUL_MAT", command});
    if (Queue(device).submit(build_program(device, draft)).wait() != FenceState::Done) {
        throw Error("the product failed");
    }
    return device->stats().device_nanoseconds * card->info().megahertz / 1000;
}

}  // namespace npu::et
