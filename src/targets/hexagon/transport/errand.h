// Runs FastRPC's calls on threads of their own, so that a caller can give up on one that never returns.
#pragma once

#include <functional>
#include <future>
#include <string>

namespace npu::hexagon {

struct Answer {
    int error = 0;
    std::string reason;  // unless `error` is 0
};

/// `work` must own all that it uses, since the future may be dropped at any time. The threads are kept for each
/// `domain` and never end: FastRPC pairs each with a thread on the DSP, and calls every DSP when one exits.
std::future<Answer> send_errand(int domain, std::function<Answer()> work);

}  // namespace npu::hexagon
