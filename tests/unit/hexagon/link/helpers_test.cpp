// The DSP library's division, square root, memcpy and memset, under QEMU and against this CPU.
#include "unit/hexagon/link/helpers.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>

#include "runtime/error.h"

namespace npu::test {
namespace {

std::vector<Operands> make_operands() {
    const std::vector<uint64_t> edges = {0,          1,          2,          3,          0x007fffff, 0x00800000,
                                         0x3f800000, 0x3fffffff, 0x7f7fffff, 0x7f800000, 0x7fc00000, 0x7fffffff,
                                         0x80000000, 0xff800000, 0xffffffff, 1ULL << 63, UINT64_MAX};
    std::vector<Operands> all;
    for (const uint64_t a : edges) {
        for (const uint64_t b : edges) {
            all.push_back({a, b});
        }
    }
    std::mt19937_64 generator(1);  // NOLINT(cert-msc51-cpp)
    const auto any = [&] { return generator() >> generator() % 64; };
    while (all.size() < 20'000) {
        all.push_back({any(), any()});
        all.push_back({generator(), generator()});
    }
    return all;
}

template <class T>
bool is_right(const T (&results)[2], const Operands& operands) {
    const auto a = static_cast<T>(operands.a);
    const auto b = static_cast<T>(operands.b);
    const bool overflows = std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == static_cast<T>(-1);
    return b == 0 || overflows || (results[0] == a / b && results[1] == a % b);
}

bool is_same(float a, float b) {
    return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

TEST(CompilerHelpers, AreExactAndWriteOnlyTheirRange) {
    const std::vector<Operands> operands = make_operands();
    const std::string file = std::filesystem::temp_directory_path() / fmt::format("ggml-npu-operands-{}", getpid());
    std::ofstream(file, std::ios::binary)
        .write(reinterpret_cast<const char*>(operands.data()), std::ssize(std::as_bytes(std::span(operands))));
    // NOLINTNEXTLINE(bugprone-command-processor): both paths are our own
    FILE* const guest = popen(fmt::format("qemu-hexagon '{}' < '{}'", HELPERS_GUEST, file).c_str(), "r");
    ASSERT_NE(guest, nullptr);
    std::vector<Results> results(operands.size());
    const size_t count = std::fread(results.data(), sizeof(Results), results.size(), guest);
    EXPECT_EQ(pclose(guest), 0) << "memcpy or memset is wrong";
    std::filesystem::remove(file);
    ASSERT_EQ(count, operands.size());

    for (size_t i = 0; i < count && !HasFailure(); ++i) {
        const Operands& in = operands[i];
        const Results& out = results[i];
        const auto a = std::bit_cast<float>(static_cast<uint32_t>(in.a));
        const auto b = std::bit_cast<float>(static_cast<uint32_t>(in.b));
        EXPECT_TRUE(is_right(out.unsigned64, in) && is_right(out.signed64, in) && is_right(out.unsigned32, in) &&
                    is_right(out.signed32, in))
            << in.a << " / " << in.b;
        EXPECT_PRED2(is_same, out.quotient, a / b) << a << " / " << b;
        EXPECT_PRED2(is_same, out.root, std::sqrt(a)) << a;
    }
}

}  // namespace
}  // namespace npu::test
