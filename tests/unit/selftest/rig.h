// Runs a self-test, and finds where it stopped.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>

#include "runtime/selftest/runner.h"

namespace npu::test {

/// With these stages in place of the driver's own.
inline selftest::Report run_self_test(const DeviceName& name, std::vector<selftest::Stage> own,
                                      const Settings& settings = {}) {
    std::ranges::copy(selftest::shared_stages(), std::back_inserter(own));
    return selftest::run_stages({name, settings}, std::move(own), std::chrono::minutes(2));
}

/// "STAGE: DETAIL" of the first that did not pass, or nothing.
inline std::string stop_of(const selftest::Report& report) {
    for (const selftest::Result& result : report.results) {
        if (result.verdict != selftest::Verdict::Passed) {
            EXPECT_NE(result.advice, "");
            return result.stage + ": " + result.detail;
        }
    }
    return "";
}

}  // namespace npu::test
