// Times loops of multiply-adds that touch no memory, and reads of more memory than the caches hold.
#include "runtime/peaks.h"

#include <sys/auxv.h>

#include <algorithm>
#include <barrier>
#include <future>

#include "runtime/error.h"
#include "runtime/memory/host_memory.h"
#include "runtime/system.h"
#include "runtime/trace.h"

namespace npu {
namespace {

/// The widest weights that a loop could multiply. Narrower ones can be widened, so they are never slower.
enum Width : uint8_t { kUnder8Bits, k8Bits, k16Bits, k32Bits, kWidths };

struct Spinner {
    bool is_usable;
    Width width;
    uint32_t multiply_adds;  // for one sum
    void (*spin)(uint64_t turns);
};

/// Each turn adds to the registers 0 to 13, which keeps every pipe busy. Register 15 is the factors, and 14 is spare.
constexpr uint32_t kSumsInATurn = 14;
#define NPU_EACH_SUM(code) ".irp sum,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n" code "\n.endr\n"

#ifdef __x86_64__

#define NPU_SPIN(code)                                                                                                \
    [](uint64_t turns) {                                                                                              \
        asm volatile("vzeroall\n1:\n" NPU_EACH_SUM(code) "dec %0\njnz 1b\nvzeroupper"                                 \
                     : "+r"(turns)                                                                                    \
                     :                                                                                                \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                       "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                                                  \
    }
#define NPU_256(instruction) instruction " %%ymm15, %%ymm15, %%ymm\\sum"
#define NPU_512(instruction) instruction " %%zmm15, %%zmm15, %%zmm\\sum"
#define NPU_PRODUCTS(instruction) instruction " %%ymm15, %%ymm15, %%ymm14\n"
#define NPU_ADDED_BY(instruction) instruction " %%ymm14, %%ymm\\sum, %%ymm\\sum"

std::vector<Spinner> spinners() {
    const bool has_256 = __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2");
    const bool has_512 = __builtin_cpu_supports("avx512f");
    const bool has_bf16 = __builtin_cpu_supports("avx512bf16");
    const bool has_vnni = __builtin_cpu_supports("avx512vnni");
    return {
        {has_256, k32Bits, 8, NPU_SPIN(NPU_256("vfmadd231ps"))},
        {has_256, k16Bits, 16, NPU_SPIN(NPU_PRODUCTS("vpmaddwd") NPU_ADDED_BY("vpaddd"))},
        {has_256, k8Bits, 32,
         NPU_SPIN(NPU_PRODUCTS("vpmaddubsw") "vpmaddwd %%ymm15, %%ymm14, %%ymm14\n" NPU_ADDED_BY("vpaddd"))},
        {has_256, kUnder8Bits, 32, NPU_SPIN(NPU_PRODUCTS("vpmaddubsw") NPU_ADDED_BY("vpaddw"))},
        {has_512, k32Bits, 16, NPU_SPIN(NPU_512("vfmadd231ps"))},
        {has_bf16, k16Bits, 32, NPU_SPIN(NPU_512("vdpbf16ps"))},
        {has_vnni, k16Bits, 32, NPU_SPIN(NPU_512("vpdpwssd"))},
        {has_vnni, k8Bits, 64, NPU_SPIN(NPU_512("vpdpbusd"))},
    };
}

#elif defined(__aarch64__)

#define NPU_CLEAR "movi v15.2d, 0\n" NPU_EACH_SUM("movi v\\sum\\().2d, 0")
#define NPU_SPIN(code)                                                                                               \
    [](uint64_t turns) {                                                                                             \
        asm volatile(NPU_CLEAR "1:\n" NPU_EACH_SUM(code) "subs %0, %0, 1\nb.ne 1b"                                   \
                     : "+r"(turns)                                                                                   \
                     :                                                                                               \
                     : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", \
                       "v15");                                                                                       \
    }

// An assembler for the base architecture knows the later instructions only as numbers.
std::vector<Spinner> spinners() {
    const auto has = [](uint64_t word, uint64_t bit) { return (getauxval(word) & bit) != 0; };
    return {
        {true, k32Bits, 4, NPU_SPIN("fmla v\\sum\\().4s, v15.4s, v15.4s")},
        {true, k8Bits, 8, NPU_SPIN("smlal v\\sum\\().8h, v15.8b, v15.8b")},
        {has(AT_HWCAP, HWCAP_ASIMDHP), k16Bits, 8, NPU_SPIN(".inst 0x4e4f0de0 + \\sum")},  // fmla of halves
        {has(AT_HWCAP, HWCAP_ASIMDDP), k8Bits, 16, NPU_SPIN(".inst 0x4e8f95e0 + \\sum")},  // sdot
        {has(AT_HWCAP2, HWCAP2_I8MM), k8Bits, 32, NPU_SPIN(".inst 0x4e8fa5e0 + \\sum")},   // smmla
    };
}

#else

std::vector<Spinner> spinners() {
    return {};
}

#endif

/// Many short tries, since one of them is likely to be left in peace on a busy machine.
constexpr uint32_t kTries = 8;

double per_second(uint64_t amount, Timestamp begin, Timestamp end) {
    return static_cast<double>(amount) * 1e9 / static_cast<double>(std::max<Timestamp>(end - begin, 1));
}

using Rates = std::array<double, kWidths>;

Rates measure_one_core() {
    constexpr uint64_t kTurns = 50'000;
    Rates best = {};
    for (const Spinner& spinner : spinners()) {
        for (uint32_t attempt = 0; spinner.is_usable && attempt < kTries; ++attempt) {
            const Timestamp begin = now();
            spinner.spin(kTurns);
            const double rate = per_second(kTurns * kSumsInATurn * spinner.multiply_adds, begin, now());
            for (uint32_t width = 0; width <= spinner.width; ++width) {
                best[width] = std::max(best[width], rate);
            }
        }
    }
    return best;
}

/// Touches each line. Some cores are fastest with one stream, and others with several.
void read_in_streams(const volatile uint8_t* bytes, uint64_t size, uint64_t streams) {
    constexpr uint64_t kLine = 64;
    const uint64_t length = size / streams - kLine;  // so that the streams fall into different sets of a cache
    for (uint64_t line = 0; line < length; line += kLine) {
        for (uint64_t at = line; at < streams * length; at += length) {
            [[maybe_unused]] const uint8_t byte = bytes[at];
        }
    }
}

Width width_of(Type type) {
    const uint32_t bits = 8U * traits(type).bytes / traits(type).elements;
    if (bits <= 8) {
        return bits < 8 ? kUnder8Bits : k8Bits;
    }
    return bits == 16 ? k16Bits : k32Bits;
}

}  // namespace

Limits measure_peaks(uint32_t threads, const std::function<void(uint32_t)>& place) {
    constexpr uint64_t kMebibyte = 1 << 20;
    const uint64_t wanted = std::max<uint64_t>(256, uint64_t{16} * threads) * kMebibyte;
    const uint64_t each = std::max<uint64_t>(std::min(wanted, memory_sizes().available / 4) / threads / kMebibyte, 1);
    const HostMemory memory(each * kMebibyte * threads);

    std::array<Timestamp, kTries + 1> meetings = {};
    std::barrier meet(threads, [next = meetings.data()]() mutable noexcept { *next++ = now(); });
    const auto measure = [&](uint32_t thread) {
        uint8_t* const own = memory.data() + thread * each * kMebibyte;
        place(thread);
        std::fill_n(own, each * kMebibyte, 1);
        meet.arrive_and_wait();
        for (uint32_t attempt = 0; attempt < kTries; ++attempt) {
            read_in_streams(own, each * kMebibyte, 1U << attempt % 4);
            meet.arrive_and_wait();
        }
        return measure_one_core();
    };
    std::vector<std::future<Rates>> cores;
    try {
        while (cores.size() < threads) {
            cores.push_back(std::async(std::launch::async, measure, static_cast<uint32_t>(cores.size())));
        }
    } catch (const std::exception&) {
        for (size_t missing = cores.size(); missing < threads; ++missing) {
            meet.arrive_and_drop();  // or those that did start would wait for ever
        }
        throw;
    }

    Limits limits = {.source = fmt::format("measured on this CPU as the trace began, on {} core{}", threads,
                                           threads == 1 ? "" : "s")};
    for (std::future<Rates>& core : cores) {
        const Rates rates = core.get();
        for (uint32_t type = 0; type < kTypeCount; ++type) {
            limits.multiply_adds_per_second[type] += rates[width_of(static_cast<Type>(type))];
        }
    }
    for (uint32_t attempt = 0; attempt < kTries; ++attempt) {
        limits.bytes_per_second =
            std::max(limits.bytes_per_second, per_second(memory.size(), meetings[attempt], meetings[attempt + 1]));
    }
    return limits;
}

}  // namespace npu
