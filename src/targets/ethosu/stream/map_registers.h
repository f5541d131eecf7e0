// The registers of the three feature maps, for code that treats them alike.
#pragma once

#include <array>

#include "targets/ethosu/stream/commands.h"

namespace npu::ethosu {

struct MapRegisters {
    const char* name;
    bool is_written;
    Field element_size;
    Code precision;
    Code zero_point;
    Code region;
    /// Tiles 0 and 2 are the first `width0` columns, cut after `heights[0]` rows; 1 and 3 are the other columns.
    Code width0;
    std::array<Code, 2> heights;
    std::array<Code, 4> bases;
    Code stride_y;
    Code stride_x;
    Code stride_c;
};

inline constexpr MapRegisters kIfm = {"the IFM",
                                      false,
                                      field::kIfmSize,
                                      Code::IfmPrecision,
                                      Code::IfmZeroPoint,
                                      Code::IfmRegion,
                                      Code::IfmWidth0M1,
                                      {Code::IfmHeight0M1, Code::IfmHeight1M1},
                                      {Code::IfmBase0, Code::IfmBase1, Code::IfmBase2, Code::IfmBase3},
                                      Code::IfmStrideY,
                                      Code::IfmStrideX,
                                      Code::IfmStrideC};
inline constexpr MapRegisters kIfm2 = {"the IFM2",
                                       false,
                                       field::kIfmSize,
                                       Code::Ifm2Precision,
                                       Code::Ifm2ZeroPoint,
                                       Code::Ifm2Region,
                                       Code::Ifm2Width0M1,
                                       {Code::Ifm2Height0M1, Code::Ifm2Height1M1},
                                       {Code::Ifm2Base0, Code::Ifm2Base1, Code::Ifm2Base2, Code::Ifm2Base3},
                                       Code::Ifm2StrideY,
                                       Code::Ifm2StrideX,
                                       Code::Ifm2StrideC};
inline constexpr MapRegisters kOfm = {"the OFM",
                                      true,
                                      field::kOfmSize,
                                      Code::OfmPrecision,
                                      Code::OfmZeroPoint,
                                      Code::OfmRegion,
                                      Code::OfmWidth0M1,
                                      {Code::OfmHeight0M1, Code::OfmHeight1M1},
                                      {Code::OfmBase0, Code::OfmBase1, Code::OfmBase2, Code::OfmBase3},
                                      Code::OfmStrideY,
                                      Code::OfmStrideX,
                                      Code::OfmStrideC};

}  // namespace npu::ethosu
