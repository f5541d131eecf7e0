// The columns of a product, in groups that share a matrix of weights: a whole batch, the heads that share a key, or the
// tokens that chose one expert. A column is a row of the destination.
#pragma once

#include "targets/host/device/jobs.h"
#include "targets/host/device/matmul/methods.h"

namespace npu::kernels::inline NPU_ISA {

struct Group {
    RowIndex matrix;  // i1 is 0
    uint32_t columns;
    const uint32_t* listed;  // with experts, the destination's rows
    bool is_zero;            // its columns have no expert
};

/// The bytes that so many of a column's elements take, once converted.
size_t staged_bytes(InputKind kind, uint32_t elements);

/// To be called after each command, so that no later product reads a stale conversion of its input.
void forget_overwritten_input(Team& team, const Command& command);

class Columns {
public:
    static uint64_t staging_bytes(const Invocation& call);

    /// Sorts the columns by expert, and converts the input to what the method reads. Every worker must take part.
    Columns(Team& team, const Invocation& call, const Method& method, InputKind kind, Arena& scratch);

    [[nodiscard]] uint32_t groups() const { return groups_; }
    [[nodiscard]] Group group(uint32_t index) const;
    [[nodiscard]] NPU_INLINE RowIndex place(const Group& group, uint32_t column) const {
        if (group.listed == nullptr && group.columns == call_.destination.shape[1]) {
            return {column, group.matrix.i2, group.matrix.i3};
        }
        return place_among_matrices(group, column);
    }

    /// Dense where the method streams. If the method's input is not floats, only the address counts.
    [[nodiscard]] Row input(RowIndex place) const;

private:
    [[nodiscard]] RowIndex place_among_matrices(const Group& group, uint32_t column) const;
    void sort_by_expert(Team& team, Arena& shared);
    void stage(Range pieces, const Method& method, InputKind kind, float* buffer) const;

    const Invocation& call_;
    uint32_t groups_ = 0;
    size_t row_bytes_ = 0;
    uint8_t* staged_ = nullptr;
    // With experts. The last expert stands for none.
    uint32_t* rows_ = nullptr;
    uint32_t* ends_ = nullptr;    // of each expert's rows
    uint32_t* chosen_ = nullptr;  // how many experts have columns, and then which
};

}  // namespace npu::kernels::inline NPU_ISA
