// Where each chip has its registers. Source: data/{bh,wh}/tensix_regs.json of ttsim 1.10, whose names these shorten.
// Those that it does not let software write are taken to be 0, and may be set to nothing else.
#include "sim/tensix/coprocessor/registers.h"

#include <span>

#include "sim/tensix/coprocessor/fault.h"
#include "sim/tensix/coprocessor/ordering.h"

namespace npu::sim::tensix {
namespace {

constexpr int kNone = -1;

struct Place {
    int index;
    uint32_t bits = 0;
    int step = 1;  ///< To the next of the row's registers.
};

struct Row {
    int role;
    const char* name;
    uint8_t readers;
    Place blackhole;
    Place wormhole;
    int count = 1;
};

constexpr uint32_t kAll = 0xffff'ffff;
constexpr uint8_t kByMatrix = bit_of(kMatrix), kByPacker = bit_of(kPacker);
constexpr uint8_t kByUnpacker0 = bit_of(kUnpacker0), kByUnpacker1 = bit_of(kUnpacker1);

constexpr Row kSharedRows[] = {
    {shared::kFormatOverride, "ALU_FORMAT_SPEC_REG", kByMatrix, {0, 0x1f}, {0, 0x1f}},
    {shared::kFormats, "ALU_FORMAT_SPEC and ALU_ACC_CTRL", kByMatrix, {1, 0x61fe'0000}, {1, 0x61fe'0000}},
    {shared::kZeroFlags, "ALU_ACC_CTRL_Zero_Flag and STACC_RELU", kByMatrix, {2, 1}, {2, 1}},
    {shared::kDstAccess, "DEST_ACCESS_CFG", kByMatrix | kByPacker, {220}, {kNone}},

    {shared::kDescriptor, "TileDescriptor", kByUnpacker0, {64, 0xffff'001f}, {52, 0xffff'001f}},
    {shared::kDimensions, "TileDescriptor's Y and Z", kByUnpacker0, {65, 0xff'00ff}, {53, 0xff'00ff}},
    {shared::kUnpackMode, "REG2_Out_data_format", kByUnpacker0, {72, 0x0fff'0b3f}, {60, 0x0fff'0b3f}},
    {shared::kUnpackContext, "REG2_Disable_zero_compress", kByUnpacker0, {73, 0xff'00ff}, {61, 0xff'00ff}},
    {shared::kUnpackBase, "REG3_Base_address", kByUnpacker0, {76, kAll}, {64, kAll}},
    {shared::kUnpackStridesZw, "UNP0_ADDR_CTRL_ZW", kByUnpacker0, {57, kAll}, {45, 0x0fff'ffff}},
    {shared::kUnpackStridesXy, "UNP0_ADDR_CTRL_XY", kByUnpacker0, {56, kAll}, {44, 0xff'ffff}},
    {shared::kUnpackAddsCounters, "UNP0_ADD_DEST_ADDR_CNTR", kByUnpacker0, {50, 0x100}, {41, 0x100}},
    {shared::kUnpackOutput, "REG5_Dest_cntx0_address", kByUnpacker0, {84, kAll}, {72, kAll}},
    {shared::kUnpackLine, "REG5_Tile_x_dim_cntx0", kByUnpacker0, {86, kAll}, {74, kAll}},
    {shared::kUnpackOffset, "REG7_Offset_address", kByUnpacker0, {92, 0xffff}, {80, 0xffff}},

    {shared::kDescriptor + 1, "TileDescriptor", kByUnpacker1, {112, 0xffff'001f}, {92, 0xffff'001f}},
    {shared::kDimensions + 1, "TileDescriptor's Y and Z", kByUnpacker1, {113, 0xff'00ff}, {93, 0xff'00ff}},
    {shared::kUnpackMode + 1, "REG2_Out_data_format", kByUnpacker1, {120, 0x3f}, {100, 0x3f}},
    {shared::kUnpackContext + 1, "REG2_Disable_zero_compress", kByUnpacker1, {121, 0xf'000f}, {101, 0xf'000f}},
    {shared::kUnpackBase + 1, "REG3_Base_address", kByUnpacker1, {124, kAll}, {104, kAll}},
    {shared::kUnpackStridesZw + 1, "UNP1_ADDR_CTRL_ZW", kByUnpacker1, {59, kAll}, {47, 0x0fff'ffff}},

    {shared::kUnpackZeros, "TileDescriptor's WDim", kByUnpacker0, {66}, {54}},
    {shared::kUnpackZeros, "TileDescriptor's DigestSize", kByUnpacker0, {67}, {55}},
    {shared::kUnpackZeros, "REG2_Unpack_limit_address", kByUnpacker0, {74}, {62}},
    {shared::kUnpackZeros, "REG2_Unpack_fifo_size", kByUnpacker0, {75}, {63}},
    {shared::kUnpackZeros, "UNP0_ADDR_BASE_REG_1", kByUnpacker0, {49}, {40}},
    {shared::kUnpackZeros, "TileDescriptor's WDim", kByUnpacker1, {114}, {94}},
    {shared::kUnpackZeros, "TileDescriptor's DigestSize", kByUnpacker1, {115}, {95}},
    {shared::kUnpackZeros, "REG2_Unpack_limit_address", kByUnpacker1, {122}, {102}},
    {shared::kUnpackZeros, "REG2_Unpack_fifo_size", kByUnpacker1, {123}, {103}},
    {shared::kUnpackZeros, "UNP1_ADDR_BASE_REG_1", kByUnpacker1, {61}, {48}},
    {shared::kUnpackZeros, "UNP1_ADDR_CTRL_XY", kByUnpacker1, {58}, {46}},
    {shared::kUnpackZeros, "REG7_Offset_address", kByUnpacker1, {140}, {120}},

    {shared::kPackStridesXy, "PCK0_ADDR_CTRL_XY_REG_0", kByPacker, {12, kAll}, {8, 0xff'ffff}},
    {shared::kPackStridesZw, "PCK0_ADDR_CTRL_ZW_REG_0", kByPacker, {13, kAll}, {9, 0x0fff'ffff}},
    {shared::kPackOutputStridesXy, "PCK0_ADDR_CTRL_XY_REG_1", kByPacker, {14, kAll}, {kNone}},
    {shared::kPackOutputStridesZw, "PCK0_ADDR_CTRL_ZW_REG_1", kByPacker, {15}, {kNone}},
    {shared::kPackOutputBase, "PCK0_ADDR_BASE_REG_1", kByPacker, {17}, {kNone}},
    {shared::kPackRead, "PCK_DEST_RD_CTRL", kByPacker, {18, 1}, {14, 1}},
    {shared::kEdgeRows, "TILE_ROW_SET_MAPPING_0", kByPacker, {20}, {16}},
    {shared::kEdgeMask, "PCK_EDGE_OFFSET_SEC0", kByPacker, {24, 0xffff}, {20, 0xffff}},
    {shared::kPackCounters, "PACK_COUNTERS", kByPacker, {28, 0x7f'ffff}, {24, 0x7f'ffff}},
    {shared::kPackSections, "Exp_section_size", kByPacker, {68, 0xffff'0000}, {56, 0xffff'0000}},
    {shared::kPackAddress, "L1_Dest_addr", kByPacker, {69, kAll}, {57, kAll}},
    {shared::kPackFormats, "the packer's formats", kByPacker, {70, 0x15}, {58, 0x11}},
    {shared::kPackAccumulate, "Pack_L1_Acc", kByPacker, {71, 0x8'0000}, {59, 0x60'0000}},
    {shared::kPackRow, "DEST_TARGET_REG_CFG_PACK", kByPacker, {180, 0xfff}, {152, 0xfff}},

    // Wormhole's other three packers.
    {shared::kPackCounters + 1, "PACK_COUNTERS", kByPacker, {kNone}, {25, 0x7f'ffff}, 3},
    {shared::kPackRow + 1, "DEST_TARGET_REG_CFG_PACK", kByPacker, {kNone}, {153, 0xfff}, 3},
    {shared::kPackSections + 1, "Exp_section_size", kByPacker, {kNone}, {84, 0xffff'0000}},
    {shared::kPackAddress + 1, "L1_Dest_addr", kByPacker, {kNone}, {85, kAll}},
    {shared::kPackFormats + 1, "the packer's formats", kByPacker, {kNone}, {86, 0x11}},
    {shared::kPackAccumulate + 1, "Pack_L1_Acc", kByPacker, {kNone}, {87, 0x60'0000}},
    {shared::kPackSections + 2, "Exp_section_size", kByPacker, {kNone}, {96, 0xffff'0000, 28}, 2},
    {shared::kPackAddress + 2, "L1_Dest_addr", kByPacker, {kNone}, {97, kAll, 28}, 2},
    {shared::kPackFormats + 2, "the packer's formats", kByPacker, {kNone}, {98, 0x11, 28}, 2},
    {shared::kPackAccumulate + 2, "Pack_L1_Acc", kByPacker, {kNone}, {99, 0x60'0000, 28}, 2},
};

constexpr Row kOwnRows[] = {
    {own::kState, "CFG_STATE_ID", 0, {0}, {0}},
    {own::kDstOffset, "DEST_TARGET_REG_CFG_MATH", 0, {1, 0xfff}, {1, 0xfff}},
    {own::kExplicitFormatA, "DISABLE_IMPLIED_SRC_FMT", 0, {2, 1}, {kNone}, 2},
    {own::kModeBank, "ADDR_MOD_SET", 0, {kNone}, {2, 1}},
    {own::kSourceASet, "SRCA_SET", 0, {5, 4}, {3, 4}},
    {own::kKeepBanks, "CLR_DVALID", 0, {7}, {5}},
    {own::kFidelityBase, "FIDELITY_BASE", 0, {kNone}, {6, 3}},
    {own::kZero, "FIDELITY_BASE", 0, {11}, {kNone}},
    {own::kUnpackContexts, "UNPACK_MISC_CFG", 0, {41}, {39}},
    {own::kSourceMode, "ADDR_MOD_AB", 0, {12, 0xffff}, {7, 0xffff, 2}, 8},
    {own::kDstMode, "ADDR_MOD_DST", 0, {28, 0xefff}, {23, 0xefff}, 8},
    {own::kBiasMode, "ADDR_MOD_BIAS", 0, {47}, {48}, 8},
    {own::kPackMode, "ADDR_MOD_PACK", 0, {37, 0xfbff}, {31, 0xfbff}, 4},
};

constexpr RegisterMap make_map(std::span<const Row> rows, bool blackhole) {
    RegisterMap map;
    for (const Row& row : rows) {
        const Place place = blackhole ? row.blackhole : row.wormhole;
        for (int i = 0; place.index != kNone && i < row.count; ++i) {
            const auto index = static_cast<uint16_t>(place.index + i * place.step);
            map.by_index[index] = {row.name, place.bits, index, static_cast<uint8_t>(row.role + i), row.readers};
            map.roles |= uint64_t{1} << (row.role + i);
        }
    }
    return map;
}

constexpr RegisterMap kSharedMaps[] = {make_map(kSharedRows, false), make_map(kSharedRows, true)};
constexpr RegisterMap kOwnMaps[] = {make_map(kOwnRows, false), make_map(kOwnRows, true)};

}  // namespace

Registers::Registers(Kind kind, bool blackhole)
    : map_(&(kind == Kind::Shared ? kSharedMaps : kOwnMaps)[blackhole ? 1 : 0]),
      title_(kind == Kind::Shared ? "configuration register" : "thread register"),
      defined_(~map_->roles) {}

const RegisterForm& Registers::form_for(uint32_t index, uint32_t value) const {
    if (index >= map_->by_index.size() || map_->by_index[index].name == nullptr) {
        refuse("{} {} is not modelled", title_, index);
    }
    const RegisterForm& form = map_->by_index[index];
    if ((value & ~form.bits) != 0) {
        refuse("bits {:#x} of {} {} ({}) are not modelled", value & ~form.bits, title_, index, form.name);
    }
    return form;
}

void Registers::report_undefined(uint64_t roles) const {
    std::string list;
    for (const RegisterForm& form : map_->by_index) {
        if (form.name != nullptr && (roles >> form.role & 1) != 0) {
            list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", form.index, form.name);
        }
    }
    hazard("it uses {} {}, which was never written: a card would have its last user's value", title_, list);
}

Format format_from(uint32_t number) {
    const auto format = static_cast<Format>(number);
    if (format > Format::Fp16 && (format < Format::Tf32 || format > Format::Bfp8)) {
        refuse("data format {} is not modelled", number);
    }
    return format;
}

}  // namespace npu::sim::tensix
