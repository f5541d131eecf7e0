// Walks a shire's jobs and their rounds, and turns the sums of each round into results.
#include "targets/et/device/activation.h"
#include "targets/et/device/lanes.h"
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

constexpr uint32_t kResult = 0, kUp = 2, kTerm = 4;

/// Returns where the next matrix's sums start.
template <uint32_t R>
NPU_INLINE Address add_splits(Address line, uint64_t stride, uint32_t splits) {
    pairwise<R>([](auto sum) { clear(sum); });
    for (uint32_t split = 0; split < splits; ++split, line += stride) {
        load_line<kTerm>(line);
        pairwise<R, kTerm>([](auto sum, auto term) { add(sum, sum, term); });
    }
    return line;
}

/// A hart takes every so many panels of one column. With no splits the products are zero.
[[gnu::noinline]] void finish(const Hart& hart, const Job& job, uint32_t splits) {
    const MatMulPlan& plan = job.plan;
    const uint32_t harts = hart.task->crew.harts;
    const uint32_t sharers = greater(harts / job.columns, 1U);
    const uint64_t stride = uint64_t{plan.block_columns} * kLineBytes;
    const uint64_t panel_stride = stride * plan.matrices * plan.splits;
    for (uint32_t item = hart.slot; item < job.columns * sharers; item += harts) {
        const uint32_t column = item % job.columns;
        const Position at = job.position(column);
        const Address output = at.in(plan.output);
        const Address addends[] = {plan.addends[0].present() ? at.in(plan.addends[0]) : 0,
                                   plan.addends[1].present() ? at.in(plan.addends[1]) : 0};
        const Address sums = job.sums + uint64_t{column} * kLineBytes;
        for (uint32_t panel = item / job.columns; panel < job.panels; panel += sharers) {
            const uint32_t first = (job.first_panel + panel) * kPanelRows;
            const uint32_t count = plan.rows - first;
            const Address gate_sums = add_splits<kUp>(sums + panel * panel_stride, stride, splits);
            unroll<2>(NPU_STEP(I) {
                if (addends[I] != 0) {
                    read<kTerm>(plan.addends[I], addends[I], first, count);
                    pairwise<kUp, kTerm>([](auto sum, auto term) { add(sum, sum, term); });
                }
            });
            if (plan.matrices == 2) {
                add_splits<kResult>(gate_sums, stride, splits);
                activate(plan.activation);
                pairwise<kResult, kUp>([](auto gate, auto up) { multiply(gate, gate, up); });
            } else {
                pairwise<kResult, kUp>([](auto result, auto sum) { copy(result, sum); });
                if (plan.activation != Activation::None) {
                    activate(plan.activation);
                }
            }
            write<kResult>(plan.output, output, first, count);
        }
    }
}

/// Runs the rounds of one block. `half` is that of the sums which the next round takes.
NPU_INLINE void multiply_block(const Hart& hart, Job& job, uint32_t range, bool has_matrix, uint32_t& half) {
    const MatMulPlan& plan = job.plan;
    const uint32_t begin = range * plan.range_panels;
    const uint32_t end = lesser(begin + plan.range_panels, plan.panels);
    const auto set_round = [&](Job& round, uint32_t first) {
        round.first_panel = first;
        round.panels = lesser(plan.round_panels, end - first);
        round.sums = matmul_layout::kSums + uint64_t{half} * matmul_layout::kSumBytes;
    };
    for (uint32_t first = begin; first < end; first += plan.round_panels) {
        set_round(job, first);
        if (!has_matrix) {
            finish(hart, job, 0);
            continue;
        }
        if (first == begin) {
            plan.on_engine != 0 ? stage_for_engine(hart, job) : stage_for_vectors(hart, job);
        }
        plan.on_engine != 0 ? multiply_on_engine(hart, job, first == begin)
                            : multiply_on_vectors(hart, job, first == begin);
        if (first + plan.round_panels < end) {
            hart.report_progress();
            if (plan.on_engine != 0) {
                Job next = job;
                set_round(next, first + plan.round_panels);
                prefetch_for_engine(hart, next);
            }
        }
        hart.meet_shire();
        half ^= 1;
        if (job.columns > 1 || hart.slot < job.panels) {
            finish(hart, job, plan.splits);
        }
    }
}

[[gnu::noinline]] void multiply_expert(Hart& hart, Job& job, uint32_t expert, uint32_t range, uint32_t& half) {
    const MatMulPlan& plan = job.plan;
    const uint32_t columns = list_columns(hart, plan, expert);
    job.matrix = expert * plan.matrix_stride[0];
    for (uint32_t first = 0; first < columns; first += plan.block_columns) {
        job.columns = lesser(plan.block_columns, columns - first);
        job.list = matmul_layout::kList + first * sizeof(uint32_t);
        multiply_block(hart, job, range, expert < plan.experts.limit, half);
    }
}

}  // namespace

void run_matmul(Hart& hart, const MatMulPlan& plan) {
    uint32_t half = 0;
    for (uint32_t number = hart.shire; number < plan.jobs; number += hart.task->crew.shires) {
        Job job = {plan};
        uint32_t range = number;
        if (number >= plan.ranges) {  // a division takes 40 cycles, and most products of one column need none
            const uint32_t block = number / plan.ranges;
            const uint32_t batch = block / plan.blocks;
            range = number % plan.ranges;
            job.origin = {block % plan.blocks * plan.block_columns, batch % plan.batches[0], batch / plan.batches[0]};
            job.matrix = job.origin.i2 / plan.repeats[0] * plan.matrix_stride[0] +
                         job.origin.i3 / plan.repeats[1] * plan.matrix_stride[1];
        }
        if (number != hart.shire) {
            hart.report_progress();
        }
        if (plan.expert_slots != 0) {
            multiply_expert(hart, job, job.origin.i2, range, half);
            continue;
        }
        bool has_matrix = true;
        if (plan.experts.address != 0) {
            uint32_t expert = 0;
            has_matrix = hart.read_index(plan.experts, job.origin.i2, job.origin.i3, expert, true);
            job.matrix = expert * plan.matrix_stride[0];
        }
        job.columns = lesser(plan.block_columns, plan.columns - job.origin.i1);
        multiply_block(hart, job, range, has_matrix, half);
    }
}

}  // namespace npu::et
