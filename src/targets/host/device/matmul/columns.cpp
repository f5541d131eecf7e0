// Groups the columns, and stages the input.
#include "targets/host/device/matmul/columns.h"

#include "kernels/ops/ops.h"
#include "targets/host/device/matmul/shorts.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace matmul_slot;

bool overwrites_input(const Invocation& call) {
    return (call.command->flags & command_flag::kOverwritesInput) != 0;
}

/// 0 if the input is read where it lies.
size_t staged_row_bytes(const Invocation& call, InputKind kind) {
    const Tensor& input = call.source[kInput];
    const bool is_usable = !is_packed(call) || input.row({}).is_dense_f32();
    return kind == InputKind::Floats && is_usable && !overwrites_input(call)
               ? 0
               : round_up<size_t>(staged_bytes(kind, input.shape[0]), kLineBytes);
}

uint64_t end_of(const View& view) {
    uint64_t end = view.offset + traits(view.type).bytes;
    for (uint32_t d = 0; d < kDimensions; ++d) {
        end += ((d == 0 ? blocks_in(view.type, view.shape[0]) : view.shape[d]) - 1) * view.stride[d];
    }
    return end;
}

}  // namespace

size_t staged_bytes(InputKind kind, uint32_t elements) {
    switch (kind) {
    case InputKind::Runs: return elements / 32 * sizeof(InputRun);
    case InputKind::ShortRuns: return divide_up(elements, kShortDepth) * sizeof(ShortRun);
    case InputKind::Bf16: return elements * sizeof(uint16_t);
    default: return elements * sizeof(float);
    }
}

void forget_overwritten_input(Team& team, const Command& command) {
    host::Worker& worker = worker_of(team);
    const View* const input = worker.staged.view;
    const View& written = worker.image->views[command.destination];
    if (input != nullptr && input->buffer == written.buffer && input->offset < end_of(written) &&
        written.offset < end_of(*input)) {
        worker.staged = {};
    }
}

uint64_t Columns::staging_bytes(const Invocation& call) {
    const Method& method = method_for(call);
    const size_t for_shorts = method.expand_for_shorts != nullptr ? staged_row_bytes(call, InputKind::ShortRuns) : 0;
    const uint64_t lists = call.destination.rows() + 2 * (uint64_t{call.source[kWeights].shape[2]} + 2);
    return greater(staged_row_bytes(call, method.input), for_shorts) * call.source[kInput].rows() +
           (call.source[kExperts].present() ? lists * sizeof(uint32_t) + uint64_t{3} * kLineBytes : 0);
}

Columns::Columns(Team& team, const Invocation& call, const Method& method, InputKind kind, Arena& scratch)
    : call_(call),
      groups_(call.source[kWeights].shape[2] * call.source[kWeights].shape[3]),
      row_bytes_(staged_row_bytes(call, kind)) {
    host::Worker& worker = worker_of(team);
    const Tensor& input = call.source[kInput];
    const View& view = worker.image->views[call.command->source[kInput]];
    const bool has_experts = call.source[kExperts].present();
    const uint64_t bytes = row_bytes_ * input.rows();
    const uint32_t form =
        static_cast<uint32_t>(kind) | method.groups << 8 | method.zero << 16 | (method.shares_scale ? 1U << 24 : 0);
    if (bytes != 0 && !has_experts && !overwrites_input(call) && worker.staged.view != nullptr &&
        worker.staged.form == form && __builtin_memcmp(worker.staged.view, &view, sizeof(view)) == 0) {
        staged_ = worker.staged.data;
        return;
    }
    // Each worker stages all of a small input for itself, which is quicker than a barrier.
    const bool is_shared = bytes > host::kKeptBytes;
    Arena shared(is_shared || has_experts ? worker.next_staging() : nullptr);
    if (bytes != 0) {
        staged_ = is_shared ? shared.take<uint8_t>(bytes)
                            : reinterpret_cast<uint8_t*>(team.scratch) + host::kScratchBytes - host::kKeptBytes;
        const uint32_t pieces = input.rows() * divide_up(input.shape[0], kChunk);
        auto* const buffer = scratch.take<float>(kChunk);
        if (is_shared) {
            constexpr uint32_t kLongest = 64;
            for_each_stretch(team, pieces, kLongest, [&](Range some) { stage(some, method, kind, buffer); });
        } else {
            stage({0, pieces}, method, kind, buffer);
        }
        worker.staged = {&view, form, staged_};
    }
    if (has_experts) {
        sort_by_expert(team, shared);
    }
    if (is_shared || has_experts || overwrites_input(call)) {
        team.barrier();
    }
    groups_ = has_experts ? chosen_[0] : groups_;
}

void Columns::stage(Range pieces, const Method& method, InputKind kind, float* buffer) const {
    const Tensor& input = call_.source[kInput];
    const uint32_t pieces_a_row = divide_up(input.shape[0], kChunk);
    for (uint32_t piece = pieces.begin; piece < pieces.end; ++piece) {
        const uint32_t row = piece / pieces_a_row;
        const uint32_t first = piece % pieces_a_row * kChunk;
        const uint32_t count = lesser(kChunk, input.shape[0] - first);
        const float* const values = read_floats(input.row(input.row_index(row)), first, count, buffer);
        uint8_t* const to = staged_ + row * row_bytes_ + staged_bytes(kind, first);
        if (kind == InputKind::Runs) {
            quantise_runs(values, count, method, reinterpret_cast<InputRun*>(to));
        } else if (kind == InputKind::ShortRuns) {
            if constexpr (kHasShortDot) {
                round_column(values, count, reinterpret_cast<ShortRun*>(to));
            }
        } else {
            encode(values, kind == InputKind::Bf16 ? Row{to, 2, Type::BF16} : Row{to, 4, Type::F32}, 0, count);
        }
    }
}

void Columns::sort_by_expert(Team& team, Arena& shared) {
    const Tensor& ids = call_.source[kExperts];
    const uint32_t none = call_.source[kWeights].shape[2];
    const uint32_t columns = call_.destination.rows();
    rows_ = shared.take<uint32_t>(columns);
    ends_ = shared.take<uint32_t>(size_t{none} + 1);
    chosen_ = shared.take<uint32_t>(size_t{none} + 2);
    if (team.worker != 0) {
        return;
    }
    const auto expert_of = [&](uint32_t column) {
        const int64_t id = ids.integer(column % ids.shape[0], column / ids.shape[0]);
        return id != -1 && check_index(team, id, none) ? static_cast<uint32_t>(id) : none;
    };
    __builtin_memset(ends_, 0, (size_t{none} + 1) * sizeof(uint32_t));
    for (uint32_t column = 0; column < columns; ++column) {
        ++ends_[expert_of(column)];
    }
    chosen_[0] = 0;
    for (uint32_t expert = 0, start = 0; expert <= none; ++expert) {
        const uint32_t count = ends_[expert];
        ends_[expert] = start;
        start += count;
        if (count != 0) {
            chosen_[++chosen_[0]] = expert;
        }
    }
    for (uint32_t column = 0; column < columns; ++column) {
        rows_[ends_[expert_of(column)]++] = column;
    }
}

Group Columns::group(uint32_t index) const {
    const Tensor& weights = call_.source[kWeights];
    if (rows_ == nullptr) {
        return {{0, index % weights.shape[2], index / weights.shape[2]},
                call_.destination.rows() / groups_,
                nullptr,
                false};
    }
    const uint32_t expert = chosen_[1 + index];
    const uint32_t start = expert == 0 ? 0 : ends_[expert - 1];
    return {{0, expert, 0}, ends_[expert] - start, rows_ + start, expert == weights.shape[2]};
}

RowIndex Columns::place_among_matrices(const Group& group, uint32_t column) const {
    const Tensor& out = call_.destination;
    if (group.listed != nullptr) {
        return out.row_index(group.listed[column]);
    }
    const uint32_t repeats2 = out.shape[2] / call_.source[kWeights].shape[2];
    const uint32_t repeats3 = out.shape[3] / call_.source[kWeights].shape[3];
    const uint32_t repeat = column / out.shape[1];
    return {column % out.shape[1], group.matrix.i2 * repeats2 + repeat % repeats2,
            group.matrix.i3 * repeats3 + repeat / repeats2};
}

Row Columns::input(RowIndex place) const {
    const Tensor& input = call_.source[kInput];
    if (staged_ == nullptr) {
        return input.repeated_row(place);
    }
    const uint32_t i1 = place.i1 < input.shape[1] ? place.i1 : place.i1 % input.shape[1];
    const size_t row = (size_t{place.i3} * input.shape[2] + place.i2) * input.shape[1] + i1;
    return {staged_ + row * row_bytes_, sizeof(float), Type::F32};
}

}  // namespace npu::kernels::inline NPU_ISA
