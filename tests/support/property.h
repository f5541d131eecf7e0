// Seeded property tests inside GoogleTest.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace npu::test {

/// Checks the property on so many cases. A failure prints the smallest case, and how to repeat it.
template <class Property>
void for_all(int cases, Property property) {
    rc::detail::TestParams parameters = rc::detail::configuration().testParams;
    parameters.maxSuccess = cases;
    const rc::detail::TestResult result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
    if (!result.is<rc::detail::SuccessResult>()) {
        std::ostringstream text;
        rc::detail::printResultMessage(result, text);
        ADD_FAILURE() << text.str();
    }
}

/// From 0 to `limit - 1`, all equally likely.
inline uint32_t below(uint64_t limit) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint32_t>(0, static_cast<uint32_t>(limit)));
}

template <class T>
T one_of(std::initializer_list<T> choices) {
    return std::data(choices)[below(choices.size())];
}

}  // namespace npu::test
